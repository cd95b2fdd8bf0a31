// The names on the map: themes from afar, then topics, then subtopics, each placed where it covers no other.

// About the room that a name takes, in pixels.
const LABEL_HEIGHT = 19;
const LABEL_CHARACTER_WIDTH = 7.5;
const MAX_LABEL_CHARACTERS = 28;

// A level is named once each of its groups that is in sight has this many square pixels.
const AREA_PER_LABEL = { topics: 7000, subtopics: 14000 };

// A name tries these heights above its points, in lines, before it gives way to a larger group's.
const LABEL_SHIFTS = [0.8, -0.8, 1.8, -1.8];

const subtopicNames = new Map(content.topics.flatMap((topic) => topic.subtopics.map(({ id, name }) => [id, name])));
const themeById = new Map(content.themes.map((theme) => [theme.id, theme]));

function themeOf(point) {
  return themeById.get(topicById.get(point.topic).theme);
}

/** Return a point's colour. Where themes are named they have the colours, since a theme's topics may lie apart. */
function colourAt(level, point) {
  return level === "themes" ? themeOf(point).colour : topicById.get(point.topic).colour;
}

// For each level, finest first, the name that a point comes under.
const LABEL_LEVELS = {
  subtopics: (point) => subtopicNames.get(point.subtopic) ?? topicName(point.topic),
  topics: (point) => topicName(point.topic),
  themes: (point) => themeOf(point).name,
};

/** Return [name, points] pairs for one level, largest first. */
function groupsAt(level, points) {
  const groups = new Map();
  for (const point of points) {
    const name = LABEL_LEVELS[level](point);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(point);
  }
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

/** Return the finest level whose names have room. The whole map never starts with subtopics. */
function labelLevel(points, area, isZoomed) {
  const hasRoom = (level) => groupsAt(level, points).length * AREA_PER_LABEL[level] <= area;
  if (isZoomed && subtopicNames.size && !content.byPassage && hasRoom("subtopics")) return "subtopics";
  return hasRoom("topics") || themeById.size < 2 ? "topics" : "themes";
}

/** Return the point nearest to the middle of some. The middle itself may be empty, if they lie in two places. */
function centralPoint(points) {
  const median = (axis) => points.map((point) => point[axis]).sort((a, b) => a - b)[points.length >> 1];
  const middle = { x: median("x"), y: median("y") };
  const distance = (point) => Math.hypot(point.x - middle.x, point.y - middle.y);
  return points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}

function overlaps(a, b) {
  return Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < LABEL_HEIGHT;
}

/** Return the level and the annotations for the points in sight. `sight` has ranges `x` and `y`, and a pixel size. */
function mapLabels(points, sight, { isZoomed, chosenTopic }) {
  const toPixels = (point) => ({
    x: ((point.x - sight.x[0]) / (sight.x[1] - sight.x[0])) * sight.width,
    y: ((point.y - sight.y[0]) / (sight.y[1] - sight.y[0])) * sight.height,
  });
  const isInside = ({ x, y }) => x >= 0 && x <= sight.width && y >= 0 && y <= sight.height;
  const visible = points.filter((point) => isInside(toPixels(point)));
  let level = labelLevel(visible, sight.width * sight.height, isZoomed);
  if (chosenTopic && level === "themes") level = "topics";
  const groups = groupsAt(level, visible);
  // The chosen topic's names are placed first, so that none has to give way.
  const isChosen = ([, members]) => members[0].topic === chosenTopic?.id;
  const boxes = [];
  const annotations = [];
  for (const [name, members] of new Set([...groups.filter(isChosen), ...groups])) {
    const anchor = centralPoint(members);
    const at = toPixels(anchor);
    const width = Math.min(name.length, MAX_LABEL_CHARACTERS) * LABEL_CHARACTER_WIDTH + 18;
    const x = Math.min(Math.max(at.x, width / 2), sight.width - width / 2);
    const places = LABEL_SHIFTS.map((shift) => ({ x, y: at.y + shift * LABEL_HEIGHT, width }));
    const fits = ({ y }) => y > LABEL_HEIGHT / 2 && y < sight.height - LABEL_HEIGHT / 2;
    const box = places.filter(fits).find((place) => !boxes.some((other) => overlaps(place, other)));
    if (!box) continue;
    boxes.push(box);
    annotations.push({
      text: `<span style="color:${colourAt(level, anchor)}">●</span> ${plotLabel(name, MAX_LABEL_CHARACTERS)}`,
      x: anchor.x,
      y: anchor.y,
      xshift: box.x - at.x,
      yshift: box.y - at.y,
      showarrow: false,
      bgcolor: "rgba(255,255,255,0.8)",
      font: { size: 12, weight: level === "subtopics" ? 400 : 600 },
    });
  }
  return { level, annotations };
}
