from expertbank.experts import BaseExpert, Evaluation, ScenarioResult


class RetailExpert(BaseExpert):
    def check_if_passed(self, evaluation: Evaluation, expected):
        return super().check_if_passed(evaluation, expected) and expected["city"] in evaluation.answer

    def calculate_metrics(self, results: list[ScenarioResult]):
        return super().calculate_metrics(results) | {"longest": max(len(result.answer) for result in results)}

    def format_metrics(self, metrics):
        return super().format_metrics(metrics) | {"Longest": f"{metrics['longest']} characters"}
