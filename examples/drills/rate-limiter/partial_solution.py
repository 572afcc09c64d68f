from collections import defaultdict, deque


class RateLimiter:
    def __init__(self, limit: int, window: float) -> None:
        self.limit = limit
        self.window = window
        self.calls = defaultdict(deque)

    def allow(self, client: str, now: float) -> bool:
        recent = self.calls[client]
        while recent and recent[0] <= now - self.window:
            recent.popleft()
        recent.append(now)
        return len(recent) <= self.limit
