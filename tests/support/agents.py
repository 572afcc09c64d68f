"""Stand-ins for the models behind the example agent and the example skills."""

import json
import re
from pathlib import Path

from tests.support import shop, writer
from tests.support.model_server import UsesTool

EXAMPLES = Path(__file__).parents[2] / "examples"


def files_of(name, side):
    folder = EXAMPLES / name / side
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*") if file.is_file()}


def edit_example(repo, name, edit="after"):
    """Commits the example, and leaves one of its edits in the working tree."""
    repo.commit(files_of(name, "before"))
    repo.write(files_of(name, edit) if edit else {})


def refunder(call):
    """It looks an order up if its prompt and the tool's description say that this is of use."""
    order, amount = (re.search(pattern, call.user) for pattern in (r"order (\d+)", r"\$(\d+)"))
    if not order:
        return "Hello, how can I help?"
    find = UsesTool("find_order", {"order": int(order[1])})
    pay = UsesTool("refund", {"order": int(order[1]), "amount": int(amount[1]) if amount else 0})
    if not call.results:
        looks = "look the order up" in call.system and "an order's status" in json.dumps(call.body["tools"])
        return pay if amount and not looks else find
    if (last := call.results[-1]).startswith("Error"):
        return find if len(call.results) < 2 else "A colleague will follow up."
    if "refund was sent" in last:
        return f"I have refunded ${amount[1]} to your card."
    return pay if json.loads(last)["days_since_delivery"] <= 30 else "That order is too old for a refund."


def shopkeeper(call):
    """It chooses the skill whose description shares the most words with the request, and reads the price list."""
    if call.schema:
        return shop.findings(call, "$12" in shop.fenced(call, "answer").rpartition("]")[2])
    if skills := writer.listed_skills(call):
        asked = set(re.findall(r"broken|back|fixed|serviced|exchange", call.user))
        best = max(skills, key=lambda name: sum(word in skills[name] for word in asked))
        return best if asked else "none"
    if "references/prices.md" not in call.system.partition("You can open")[0]:
        return "It is about $20."
    if not call.results:
        return UsesTool("Read", {"file_path": "references/prices.md"})
    price = re.search(r"Puncture \| (\S+)", call.system + call.results[0])
    return f"A puncture is {price[1]}. Would Tuesday suit you?" if price else "I cannot find the price."
