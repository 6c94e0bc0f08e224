"""Each common mistake fails a check that the student can see, and the hint is about it."""

import functools
import itertools
import re

import pytest
from nbgrader import utils

from tools.assignments import masters

pytestmark = pytest.mark.grading

TAU = "tau = np.max((np.cumsum(y[order]) - 1) / np.cumsum(1 / w[order]))"
BLOCK = "np.linalg.solve(inverse[np.ix_(own, own)], a[own])"
SEATS = "seats[optimize.linear_sum_assignment(g[seats].T)[1]]"
SOFTPLUS = "torch.nn.functional.softplus"
BASIS = "linalg.null_space(np.ones((1, classes)))"
STEPS = "(np.eye(classes)[:, 1:] - np.eye(classes)[:, :1]) / 2**0.5"
LARGEST = "np.linalg.eigvalsh(basis.T @ prices @ basis)[-1] < 1e-9"

# For each answer: a piece of the model solution, a mistake in its place, and a part of the hint.
MISTAKES = {
    "1-projection": [
        ("argsort(-w * y)", "argsort(-y)", "Sort by the τ"),
        ("argsort(-w * y)", "argsort(-y / w)", "Sort by the τ"),
        ("argsort(-w * y)", "argsort(-y + 1e-3 * w)", "Sort by the τ"),
        ("np.maximum(y - tau / w, 0)", "y.clip(0) / y.clip(0).sum()", "Shift, then clip"),
        ("np.maximum(y - tau / w, 0)", "np.maximum(y - tau / w, 0)[order]", "order of y"),
        ("np.maximum(y - tau / w, 0)", "rkseg.project_simplex(y)", "larger weight"),
        ("y - tau / w", "y - max(tau, 0) / w", "τ is negative"),
        ("y - tau / w", "y - tau * w", "Doubling"),
        (TAU, "tau = (y.sum() - 1) / np.sum(1 / w)", "sum to 1"),
    ],
    "1-residuals": [
        ("len(gram) * gamma", "gamma", "ridge mγ"),
        ("return residuals", "return -residuals", "label less prediction"),
        ("return residuals", "return a / np.diag(inverse)", "its own entry"),
        ("return residuals", "return a / np.diag(inverse)[:, None]", "whole blocks"),
        ("return residuals", "return residuals[np.argsort(groups)]", "own pixel's row"),
        (
            "np.empty(psi.shape)\n    for group in np.unique(groups)",
            "np.zeros(psi.shape)\n    for group in range(len(set(groups)))",
            "numbered",
        ),
        (BLOCK, "psi[own] - gram[own] @ a", "label less prediction"),
    ],
    "1-choice": [
        ("np.argmin", "np.argmax", "flatter fit"),
        ("np.mean", "np.sum", "Average"),
        ("np.argmin(errors)", "-1", "any order"),
        ("min(errors)\n", "errors[-1]\n", "not of the last"),
        ("g, groups)", "g, np.arange(len(psi)))", "not single pixels"),
    ],
    "2-range": [
        (BASIS, "np.eye(classes) - 1 / classes", "adds zeros"),
        (BASIS, STEPS, "orthogonal"),
        ("values[0], values[-1]", "values[-1], values[0]", "least first"),
        (
            f"{BASIS}, np.eye(len(hessian) // classes)",
            f"np.eye(len(hessian) // classes), {BASIS}",
            "every pixel of class 0",
        ),
    ],
    "2-witness": [
        ("uniform(0.05, 0.95,", "uniform(0.5, 0.5,", "near the centre"),
        (" + 1e-9", "", "only rounding"),
        ("0.04 *", "4 *", "inside the cube"),
        ("np.linalg.eigh(hessian)[1][:, 0]", "np.linalg.eigh(hessian)[1][0]", "Hessian"),
        ("np.linalg.eigh(hessian)[1][:, 0]", "np.ones(pixels)", "diagonals"),
    ],
    "2-verdicts": [('"dice"', '"Dice"', "spelt"), ('"neither"', '"nonconvex"', "Unknown word")],
    "2-weight": [
        ("max(0.0, ", "(", "μ is 0"),
        ("(hessian, penalty)[0]", "(hessian)[0] / linalg.eigvalsh(penalty)[0]", "that decides"),
        ("(hessian, penalty)[0]", "(linalg.inv(penalty) @ hessian)[0]", "not symmetric"),
    ],
    "3-advantage": [
        ("u[1] - u[0]", "u[0] - u[1]", "costs f"),
        ("+ lam *", "+ lam / 2 *", "twice"),
        ("rkseg.smooth(mask, sigma=sigma)", "mask", "Blur the mask"),
        ("sigma=sigma", "sigma=1", "given σ"),
    ],
    "3-select": [
        ("-d.ravel()", "d.ravel()", "largest d"),
        ("~mask.ravel(), ", "mask.ravel(), ", "On a tie"),
        ("mask.size, bool", "mask.size", "Boolean"),
        ("chosen.reshape(mask.shape)", "d >= np.sort(d, None)[-mask.sum()]", "threshold"),
        ("chosen.reshape(mask.shape)", "chosen", "its shape"),
        ("[: mask.sum()]", "[::-1][-mask.sum() :]", "empty mask"),
    ],
    "3-solve": [
        ("np.array_equal(new, mask)", "len(energies) == 4 or (new == mask).all()", "still moves"),
        ("mask, energies\n", "mask, energies[1:]\n", "start's energy"),
        ("mask, energies\n", "mask, energies[:-1]\n", "is missing"),
        ("mask, energies\n", "mask, energies + energies[-1:]\n", "once"),
    ],
    "3-assign": [
        (SEATS, "g.argmin(axis=0)", "not optimal"),
        (SEATS, SEATS.removeprefix("seats[")[:-1], "class of its seat"),
        ("g[seats].T", "g[seats]", "class of its seat"),
    ],
    "4-size": [
        (".square()", ".abs()", "s is 1/2"),
        ("logits.softmax", "logits.detach().softmax", "gradient"),
        ("clamp(low, high)", "clamp(max=high)", "Too small"),
        ("[:, 1]", "[:, 0]", "channel 1"),
        ("softmax(dim=1)", "sigmoid()", "channel 1"),
        ("mean(dim=(1, 2))", "mean()", "each image"),
        ("square().mean()", "square().sum()", "mean over the batch"),
    ],
    "4-ranks": [
        ("descending=True", "descending=False", "neither set"),
        ("round(high", "int(high", "Use round"),
        (".flatten(1)", ".reshape(1, -1)", "each image"),
        (".values", ".values.detach()", "gradient"),
        (f"{SOFTPLUS}(rest)", "(-(1 - rest.sigmoid()).log())", "underflowed"),
        (f"{SOFTPLUS}(-top)", "(-top.sigmoid().log())", "Both logarithms"),
        (f"{SOFTPLUS}(-top)", "(-logits[:, 1].max())", "not yet log v"),
    ],
    "4-own": [(" + rank_loss(logits, LOW, HIGH)", "", "everywhere")],
    "5-variation": [
        ("2 * lam", "lam", "how many terms"),
        ("prices @", "(1 - np.eye(len(v))) @", "Use the prices"),
        ("sigma=sigma", "sigma=1", "the σ"),
    ],
    "5-concave": [
        ("basis.T @ prices @ basis", "prices", "feasible"),
        ("[-1] <", "[0] <", "Try z"),
        (LARGEST, "np.all(prices <= (prices[:, :, None] + prices).min(axis=1))", "triangle"),
        ("< 1e-9", "< -1e-9", "rounding"),
    ],
    "5-rise": [
        ("np.array([1, 1])", "np.eye(3)[[1, 1]].T", "class index"),
        ("[20, 1, 0]", "[1, 1, 0]", "hypotheses"),
        ("[0, -3]", "[0, 9]", "let both move"),
    ],
    "5-metric": [
        ("2.0, 1.0) - 2 *", "3.0, 1.0) - 3 *", "detour"),
        (" - 2 * np.eye(5)", "", "zero diagonal"),
        ("[0, 0, 1, 1, 1]", "[0, 1, 1, 1, 1]", "two groups"),
    ],
    "5-swaps": [
        (">= statistic(ours, baseline) - 1e-9", "> statistic(ours, baseline)", "once in eight"),
        (" - 1e-9", "", "rounding"),
        ("    swaps =", "    statistic = lambda a, b: np.mean(a - b)\n    swaps =", "given"),
    ],
}


# Each is made from the right `result`. An answer that is right all the same may pass.
WRONG_TYPES = [
    "None",
    "'convex'",
    "[]",
    "[result]",
    "(result, result)",
    "{'result': result}",
    "(part for part in [result])",
    "np.array([None, None])",
    "print",
    "1.5",
    "np.zeros(7)",
    "np.zeros((7, 7))",
    "__import__('torch').zeros(7, requires_grad=True)",
    "result.tolist() if hasattr(result, 'tolist') else [str(result)]",
    "result.T if isinstance(result, np.ndarray) else np.zeros(())",
    "(None, *result[1:]) if isinstance(result, tuple) else None",
    "(*result[:-1], None) if isinstance(result, tuple) else None",
    "[np.asarray(part).tolist() for part in result] if isinstance(result, tuple) else None",
]


def run_as_a_student(answer, right, wrong):
    """Run the handout, with the model answers but for one mistake, until its first hint."""
    master, names = masters.read(masters.find(answer[0])), {}
    for full, shown in zip(master.cells, masters.for_students(master).cells, strict=True):
        source = full.source if utils.is_solution(full) else shown.source
        if masters.name_of(full) == answer:
            assert right in source
            source = source.replace(right, wrong)
        try:
            exec(source if full.cell_type == "code" else "", names)
        except AssertionError as hint:
            return str(hint)
    return "every visible check passed"


@pytest.mark.parametrize(
    ("answer", "right", "wrong", "hint"),
    [(answer, *mistake) for answer, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_a_mistake_gets_its_hint(answer, right, wrong, hint):
    assert hint in run_as_a_student(answer, right, wrong)


@pytest.mark.parametrize("answer", MISTAKES)
def test_a_result_of_the_wrong_type_gets_a_hint_from_every_check(answer):
    master = masters.read(masters.find(answer[0]))
    cells = list(zip(master.cells, masters.for_students(master).cells, strict=True))
    names, checks = {}, []
    for full, shown in cells:
        if masters.name_of(full) == answer:
            function = re.match(r"def (\w+)", full.source)[1]
        if full.cell_type == "code" and not utils.is_grade(full):
            exec(full.source, names)
        elif full.cell_type == "code":
            checks.append(shown.source)
    own = [check for check in checks if check.startswith(f"{function} = ")]
    right = names[function]
    assert own
    for wrong, check in itertools.product(WRONG_TYPES, own):
        spoil = eval(f"lambda result: {wrong}", names)
        names[function] = functools.wraps(right)(lambda *given, spoil=spoil: spoil(right(*given)))
        try:
            exec(check, names)
        except AssertionError as hint:
            assert str(hint), wrong  # noqa: PT017
        else:
            assert "result" in wrong


@pytest.mark.parametrize(
    ("answer", "right", "wrong", "hint"),
    [
        ("1-projection", "return ", "", "weighted_projection must return a NumPy.*None.*return"),
        ("1-projection", "w, 0)", "w, 0).tolist()", "NumPy array.*type list"),
        ("1-choice", ", min(errors)", "", "must return 2 values"),
        ("2-weight", "return max(0.0, ", "if hessian.min() < 0: return (", "returned None"),
        ("3-solve", "mask, energies\n", "energies, mask\n", "Boolean NumPy array as value 1 of 2"),
        ("4-size", "square().mean()", "square().mean().item()", "torch tensor.*type float"),
        ("4-own", "LOW, HIGH)", "LOW, HIGH), batch", "torch tensor.*type tuple"),
    ],
)
def test_the_hint_names_the_function_and_both_types(answer, right, wrong, hint):
    assert re.search(hint, run_as_a_student(answer, right, wrong))


def test_every_answer_has_its_mistakes():
    cells = [cell for path in masters.paths() for cell in masters.read(path).cells]
    answers = [c for c in cells if utils.is_solution(c) and c.cell_type == "code"]
    assert set(MISTAKES) == set(map(masters.name_of, answers))
