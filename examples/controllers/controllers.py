"""Three ways to answer a question about equipment. Time and cost are counted by the step, so runs repeat exactly."""

from dataclasses import dataclass

FACTS = {
    "P-7 service date": "12 March",
    "V-2 service date": "4 June",
    "P-7 fault": "see V-2 fault",
    "V-2 fault": "see F-9 fault",
    "F-9 fault": "blocked filter",
}
SYNONYMS = {"last serviced": "service date", "why failing": "fault"}


@dataclass
class Meter:
    ms: int = 0
    cost: int = 0

    def look_up(self, key: str) -> str:
        self.ms += 20
        return FACTS.get(key, "unknown")

    def interpret(self, text: str) -> str:
        """Stands for a call to a model."""
        self.ms, self.cost = self.ms + 200, self.cost + 1
        for phrase, term in SYNONYMS.items():
            text = text.replace(phrase, term)
        return text.removeprefix("see ")


def rules(question: str, meter: Meter) -> str:
    """Knows exact wordings only."""
    return meter.look_up(question)


def workflow(question: str, meter: Meter) -> str:
    """Interprets the question, and looks once."""
    return meter.look_up(meter.interpret(question))


def agent(question: str, meter: Meter) -> str:
    """Follows each lead until it has an answer, and then reads that over."""
    answer = workflow(question, meter)
    while answer.startswith("see "):
        answer = workflow(answer, meter)
    return meter.interpret(answer)
