"""An output boiled down to a few named facts, which are cheap to compare."""

from collections.abc import Mapping

from measure import Failure

Answer = Mapping[str, object]


def require(answer: Answer, truth: Answer, source: str = "the oracle") -> None:
    """The answer must have every fact of the truth, where a range stands for any number in it."""
    for name, right in truth.items():
        fact = answer.get(name)
        if not (fact in right if isinstance(right, range) else fact == right):
            raise Failure(f"wrong output: {name} is {fact}, but {right} for {source}")


def require_agreement(answer: Answer, other: Answer, source: str) -> None:
    """Compares the facts that both have."""
    require(answer, {name: other[name] for name in answer if name in other}, source)
