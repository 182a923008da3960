"""Times a local model: python tests/benchmarks/local_llm.py [HUB_NAME] [float32]"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch

from whykt.llm import LLMOptions, Prompt, connect
from whykt.llm.local import DEFAULT_MODEL
from whykt.llm.local import model as local_model

SCHEMA = {"type": "array", "items": {"type": "string", "maxLength": 80}, "minItems": 5}


def records(seed, count):
    rng = random.Random(seed)
    return "".join(
        f"Exercise {rng.randrange(99)}, on fractions: {rng.choice(['right', 'wrong'])}.\n"
        for _ in range(count)
    )


def timed(chat, title, prompts):
    start = time.perf_counter()
    with ThreadPoolExecutor(len(prompts)) as pool:
        replies = list(pool.map(chat.ask, prompts))
    tokens = replies[0].prompt_tokens, sum(reply.reply_tokens for reply in replies)
    print(f"{title}: {time.perf_counter() - start:.1f} s, (prompt, reply) tokens {tokens}")
    return replies


if __name__ == "__main__":
    if "float32" in sys.argv:
        local_model.hardware = lambda: ("cpu", torch.float32)
    model = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_MODEL
    chat = connect(f"local:{model}", LLMOptions(cache=False))
    labels = ("right", "wrong")
    timed(chat, "loading", [Prompt("", "Hello", labels)])
    for title, end in (("a label", "Next?"), ("a label, same opening", "Right or wrong?")):
        timed(chat, title, [Prompt("", records(0, 85) + end, labels)])
    essays = [Prompt("", f"{records(n, 1)}Explain in JSON.", (), SCHEMA, 100) for n in range(8)]
    alone = timed(chat, "one JSON reply", essays[:1])
    assert timed(chat, "8 JSON replies at once", essays)[:1] == alone
    questions = [Prompt("", f"{records(n, 8)}Say right or wrong.", labels) for n in range(10)]
    print("chances:", [round(chat.ask(each).probabilities["right"], 3) for each in questions])
