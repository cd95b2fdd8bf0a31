"""A scripted language model, as a back end and as a server on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from planted import SUBJECTS

from topicflow.evaluation.metrics.controls import STOCK_TOPICS
from topicflow.llm.chat import Chat
from topicflow.llm.headings import as_name
from topicflow.llm.protocol import ChatSettings, Reply, Request


def subject_of(text):
    """The planted subject that has the most words in the text."""
    words = re.findall(r"\w+", text.lower())
    return max(SUBJECTS, key=lambda subject: sum(word in SUBJECTS[subject].split() for word in words))


def sensible(instruction, turns):
    """Answers every kind of question about the planted subjects."""
    question = next(turn for turn in reversed(turns[::2]) if not turn.endswith("Answer again."))
    first = json.loads(re.search(r'"(?:[^"\\]|\\.)*"', question)[0])
    subject = subject_of(question)
    words = first.split(", ")
    known = [*(listed.split() for listed in SUBJECTS.values()), *STOCK_TOPICS]
    strangers = min(([word for word in words if word not in topic] for topic in known), key=len)
    if "Which words of the text" in question:
        return " ".join(first.split()[1:4])
    if "In one sentence" in question:
        return f"Texts about {subject} and the like."
    if "the same topic" in question:
        first_words = {name.split()[0].lower() for name in re.findall(r'"(.*?)"', question)}
        return "yes" if len(first_words) == 1 else "no"
    if "subtopic" in question:
        return f"{'Short' if len(first) % 2 else 'Long'} {subject}"
    if "fit their common" in question:
        return "no" if question.split('"')[-2] in strangers else "yes"
    if "does not belong" in question:
        return (strangers or words)[0]
    if "about the same subject" in question:
        return "no" if 2 * len(strangers) > len(words) else "yes"
    if "OPTIONS:" in question:
        return question.split("\n- ")[2 if len(strangers) > 1 else 1]
    if "Its topic?" in question and subject.title() not in instruction:
        return re.search(r"^- ([^:\n]+)", instruction, re.MULTILINE)[1]
    return subject.title()


class ScriptedBackend:
    """A back end that replies with `answer(instruction, turns)`, and records its requests."""

    concurrency = 1

    def __init__(self, answer=sensible):
        self.answer = answer
        self.identity = f"scripted {answer.__qualname__}"
        self.requests = []

    def reply(self, request):
        self.requests.append(request)
        return Reply(self.answer(request.instruction, request.turns), tokens_in=10, tokens_out=2)


class ScriptedChat(Chat):
    """A chat with a scripted back end. Copies of a model share it, so a test sees all their requests."""

    def __init__(self, answer=sensible, **settings):
        super().__init__(ChatSettings(**settings), backend=ScriptedBackend(answer))

    def __deepcopy__(self, memo):
        return self


def completion(text, finish="stop", top=None):
    """The status and body of a successful response. `top` maps first tokens to their log probabilities."""
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
    if top:
        alternatives = [{"token": token, "logprob": logprob} for token, logprob in top.items()]
        choice["logprobs"] = {"content": [{"top_logprobs": alternatives}]}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}


def http_error(status, message):
    """The status and body of a failed response."""
    return status, {"error": {"message": message}}


def in_turn(*responses):
    """A server's script that gives these responses in order, and then repeats the last."""
    remaining = list(responses)
    return lambda body: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def chat_with(server, **settings):
    """A chat whose endpoint is this server."""
    return Chat(ChatSettings(**server.settings, **settings))


def ask_for_names(chat, count=1):
    """Ask `count` different questions, and read each reply as a name."""
    requests = [Request("Name it.", (f"Rain {number}",)) for number in range(count)]
    return chat.ask("", requests, lambda _, reply: as_name(reply))


def sensibly(body):
    """A server's script that gives the `sensible` answer."""
    instruction, *turns = (message["content"] for message in body["messages"])
    return completion(sensible(instruction, turns))


class Server(ThreadingHTTPServer):
    """A chat endpoint that records what it is sent. `script` takes a request's body, and gives a status and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = sensibly
        self.bodies = []
        self.keys = []
        self.headers = []
        self.paths = []
        self.seconds_waited = 0
        self.settings = {"endpoint": f"http://127.0.0.1:{self.server_port}/v1", "model": f"scripted-{id(self)}"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.headers.append(dict(self.headers))
        self.server.paths.append(self.path)
        status, reply = self.server.script(body)
        if status is None:  # As when the server is restarting.
            self.close_connection = True
            return
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        # The client then retries at once.
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
