from expertbank.experts import BaseExpert, Evaluation, ScenarioResult


class RetailExpert(BaseExpert):
    def check_if_passed(self, evaluation: Evaluation, expected):
        quoted = all(finding.quote for finding in evaluation.observed.findings)
        return super().check_if_passed(evaluation, expected) and quoted and expected["city"] in evaluation.answer

    def calculate_metrics(self, results: list[ScenarioResult]):
        scenarios = [result.scenario for result in results]
        described = [(each.name, each.question, each.expected, each.tags, each.difficulty) for each in scenarios]
        return super().calculate_metrics(results) | {
            "longest": max(len(result.answer) for result in results),
            "critical": sum(each.critical for each in scenarios) / len(described),
        }

    def format_metrics(self, metrics):
        return super().format_metrics(metrics) | {"Longest": f"{metrics['longest']} characters", self.domain: self.name}
