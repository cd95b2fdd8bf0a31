"""A scripted language model, as a back end and as a server on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from planted import SUBJECTS

from topicflow.llm.chat import Chat
from topicflow.llm.protocol import Reply
from topicflow.llm.settings import ChatSettings


def subject_of(text):
    words = re.findall(r"\w+", text.lower())
    return max(SUBJECTS, key=lambda subject: sum(word in SUBJECTS[subject].split() for word in words))


def sensible(instruction, turns):
    """Answers every kind of question about the planted subjects."""
    question = next(turn for turn in reversed(turns[::2]) if not turn.endswith("Answer again."))
    first = json.loads(re.search(r'"(?:[^"\\]|\\.)*"', question)[0])
    subject, words = subject_of(first if "fit their common" in question else question), first.split(", ")
    strangers = [word for word in words if word not in SUBJECTS[subject].split()]
    if "Which words of the text" in question:
        return " ".join(first.split()[1:4])
    if "In one sentence" in question:
        return f"Texts about {subject} and the like."
    if "the same topic" in question:
        return "yes" if len({name.split()[0].lower() for name in re.findall(r'"(.*?)"', question)}) == 1 else "no"
    if "subtopic" in question:
        return f"{'Short' if len(first) % 2 else 'Long'} {subject}"
    if "fit their common" in question:
        return "no" if question.split('"')[-2] in strangers else "yes"
    if "does not belong" in question:
        return (strangers or words)[0]
    if "hardly, mostly or yes" in question:
        return "no" if len(strangers) > 1 else "yes"
    if "Its topic?" in question and subject.title() not in instruction:
        return re.search(r"^- ([^:\n]+)", instruction, re.MULTILINE)[1]
    return subject.title()


class ScriptedBackend:
    concurrency = 1

    def __init__(self, answer=sensible):
        self.answer, self.identity, self.requests = answer, f"scripted {answer.__qualname__}", []

    def reply(self, request):
        self.requests.append(request)
        return Reply(self.answer(request.instruction, request.turns), None, 10, 2)


class ScriptedChat(Chat):
    def __init__(self, answer=sensible, **settings):
        super().__init__(ChatSettings(**settings), backend=ScriptedBackend(answer))

    def __deepcopy__(self, memo):
        return self


def completion(text, finish="stop", top=None):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
    if top:
        choice["logprobs"] = {"content": [{"top_logprobs": [{"token": t, "logprob": p} for t, p in top.items()]}]}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}


def sensibly(body):
    instruction, *turns = (message["content"] for message in body["messages"])
    return completion(sensible(instruction, turns))


class Server(ThreadingHTTPServer):
    """`script` takes a request's body, and gives a status and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.bodies, self.keys = sensibly, [], []
        self.settings = {"endpoint": f"http://127.0.0.1:{self.server_port}/v1", "model": f"scripted-{id(self)}"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.append(self.headers["Authorization"])
        status, reply = self.server.script(body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            "retry-after-ms": 1,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
