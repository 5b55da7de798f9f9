"""Finds the best of the models in each condition, and their differences from the baseline."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from bench_core.report.statistics.paired import Difference, Score, Scores, against
from bench_core.report.statistics.ranking import best, leads
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.report.tables.names import parameter_text
from bench_core.report.tables.table import BOLD, LEAD

TESTED = ("accuracy", "error")  # the measures whose differences are tested
ONE_SEED = "A difference cannot be tested for significance with only one seed."
SHARED_SEEDS = (
    "Two models are compared on the seeds that both have finished. A model that failed on some "
    "seed is never bold."
)
NO_PREDICTIONS = (
    "The predictions are not stored, so the tests are conservative: they assume that two models "
    "never make the same errors."
)


def _scores(group: SeedGroup) -> Scores:
    return {
        cell.seed: Score(
            cell.accuracy or 0.0,
            cell.n_test or 1,
            cell.arrays.get("labels"),
            cell.arrays.get("predictions"),
            group.model.pretrained,
        )
        for cell in group.ok
    }


def _crashed(group: SeedGroup) -> bool:
    return any(cell.status == "failed" for cell in group.cells)


def _has_one_fit(group: SeedGroup) -> bool:
    """Whether the group was trained with only one seed, which is too few for a test."""
    return len(group.ok) == 1 and not group.model.pretrained


class Comparison:
    """Ranks rivals, which are finished groups that differ only in what the layout compares.

    That is usually the model, so the rivals are all the models in one condition.
    """

    def __init__(self, grid: SeedGroups, groups: Sequence[SeedGroup]) -> None:
        self.grid, self.alpha = grid, grid.layout.alpha
        compare = grid.layout.compare
        self._parameter = compare if compare in grid.swept else None
        finished = [group for group in groups if group.ok and compare != "none"]
        by_setting = grouped(finished, self._shared_setting)
        self._rival_sets = [rivals for rivals in by_setting.values() if len(rivals) > 1]
        competing = {group for rivals in self._rival_sets for group in rivals}
        self._competing = [group for group in groups if group in competing]
        self._best: dict[str, list[list[SeedGroup]]] = {}

    def _shared_setting(self, group: SeedGroup) -> Hashable:
        """What a group has in common with its rivals."""
        if self._parameter is None:
            return group.condition
        rest = [item for item in group.model.swept.items() if item[0] != self._parameter]
        return group.condition, group.model.name, repr(rest)

    def _name(self, group: SeedGroup) -> str:
        """What tells a group apart from its rivals."""
        if self._parameter:
            return parameter_text(group.model.swept[self._parameter])
        return group.model.label

    def _best_of_each(self, measure: str) -> list[list[SeedGroup]]:
        """The best groups of each set of rivals. A list of several groups is a tie."""
        if measure not in self._best:
            sign, self._best[measure] = self.grid.measures[measure].better, []
            for rivals in self._rival_sets:
                values = [
                    {seed: sign * value for seed, value in group.values(measure).items()}
                    for group in rivals
                ]
                self._best[measure].append([rivals[index] for index in best(values)])
        return self._best[measure]

    def bold(self, measure: str) -> set[SeedGroup]:
        """The groups with the best mean. A group that failed on some seed is left out."""
        if not self.grid.measures[measure].better:
            return set()
        tops = self._best_of_each(measure)
        return {group for top in tops for group in top if not _crashed(group)}

    @cached_property
    def winners(self) -> set[SeedGroup]:
        """The groups that have the best accuracy without a tie."""
        alone = {top[0] for top in self._best_of_each("accuracy") if len(top) == 1}
        return alone & self.bold("accuracy")

    @cached_property
    def leaders(self) -> set[SeedGroup]:
        """The winners whose lead over every rival is significant."""
        leaders = set()
        for rivals in self._rival_sets:
            for winner in self.winners.intersection(rivals):
                others = [_scores(group) for group in rivals if group is not winner]
                if leads(_scores(winner), others, self.alpha):
                    leaders.add(winner)
        return leaders

    @cached_property
    def named_baseline(self) -> SeedGroup | None:
        """A group of the baseline that the layout names. For a swept model, its first setting."""
        wanted = self.grid.layout.baseline
        named = [group for group in self._competing if self._name(group) == wanted]
        if not named and not self._parameter:
            named = [group for group in self._competing if group.model.name == wanted]
        return named[0] if named else None

    @property
    def _baseline(self) -> SeedGroup:
        return self.named_baseline or self._competing[0]

    @property
    def baseline_name(self) -> str:
        """The baseline, as a title names it."""
        if self._parameter:
            return f"{self.grid.names.parameter(self._parameter)}={self._name(self._baseline)}"
        return self.grid.names.with_settings(self._baseline.model)

    @cached_property
    def differences(self) -> dict[SeedGroup, Difference]:
        """Each rival's accuracy minus the baseline's."""
        differences = {}
        for rivals in self._rival_sets:
            by_name = {self._name(group): group for group in rivals}
            baseline = by_name.pop(self._name(self._baseline), None)
            if baseline is None:
                continue
            found = against(_scores(baseline), [_scores(group) for group in by_name.values()])
            for group, difference in zip(by_name.values(), found, strict=True):
                if difference:
                    differences[group] = difference
        return differences

    def bold_notes(self, measures: Sequence[str]) -> list[str]:
        """The note that explains bold type and † in a table of these measures."""
        if not self._competing or not any(self.grid.measures[name].better for name in measures):
            return []
        among = ""
        if self._parameter:
            among = f" among the values of {self.grid.names.parameter(self._parameter)}"
        sentences = [f"{BOLD} the best measured mean{among} on the same data."]
        if any(name in TESTED for name in measures):
            sentences += self._lead_sentences()
        for rivals in self._rival_sets:
            seeds = {frozenset(cell.seed for cell in group.ok) for group in rivals}
            if len(seeds) > 1 or any(map(_crashed, rivals)):
                sentences.append(SHARED_SEEDS)
                break
        return [" ".join(sentences)]

    @property
    def testable(self) -> bool:
        """Whether any rival has enough seeds for a test."""
        return not all(map(_has_one_fit, self._competing))

    def _lead_sentences(self) -> list[str]:
        if not self.testable:
            return [ONE_SEED]
        test = f"(paired tests over seeds and test {self.grid.names.noun}, α = {self.alpha:g})"
        if self.leaders:
            sentences = [f"{LEAD}: significantly better than each of the others {test}."]
        else:
            sentences = [f"No best accuracy is significantly higher than all the others {test}."]
        if any(map(_has_one_fit, self._competing)):
            sentences.append(ONE_SEED)
        return sentences + self._without_predictions()

    def _without_predictions(self) -> list[str]:
        stored = all("predictions" in group.ok[0].arrays for group in self._competing)
        return [] if stored else [NO_PREDICTIONS]

    def difference_notes(self) -> list[str]:
        """The note that explains the tests in the table of differences."""
        tested = [found.p is not None for found in self.differences.values()]
        sentences = []
        if any(tested):
            sentences += [
                f"p: the p-value of a two-sided paired test over seeds and test "
                f"{self.grid.names.noun}, with Holm's correction for the comparisons on the same "
                "data.",
                f"{LEAD}: p ≤ {self.alpha:g}.",
                *self._without_predictions(),
            ]
        if not all(tested):
            sentences.append(ONE_SEED)
        if self.grid.layout.baseline and not self.named_baseline:
            sentences.append(f"The baseline {self.grid.layout.baseline} has no results.")
        return [" ".join(sentences)]
