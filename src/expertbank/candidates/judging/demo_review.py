"""Whether the demo shows the outcome: a script is read, and a recording is watched."""

from dataclasses import dataclass

from expertbank.candidates.browser.record import WATCHING, BrowserCheck
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.demo.frames import player, sample_frames
from expertbank.candidates.demo.recording import Unplayable, fetch_recording
from expertbank.candidates.demo.speech import decode_sound, transcribe
from expertbank.candidates.judging.judge import AppJudge
from expertbank.candidates.masking import excerpt, without_steering
from expertbank.candidates.scorecard import DemoSeen, Rating
from expertbank.candidates.submission.reading import Demo, Submission


@dataclass(frozen=True)
class DemoReview:
    rating: Rating
    seen: DemoSeen = DemoSeen.REACHABLE


async def review_demo(
    demo: Demo, submission: Submission, tab: Tab, judge: AppJudge | None, transcriber: tuple[str, ...], notes: list[str]
) -> DemoReview:
    """Without a judge, the frames still go into the report, for a person to look at."""
    unjudged = DemoReview(Rating.open("judging the demo needs a model, and no key is set"))
    if demo.script:
        rating = await judge.script(demo.target, demo.script, tab.record.checks) if judge else None
        return DemoReview(rating, DemoSeen.READ if rating.citations else DemoSeen.REACHABLE) if rating else unjudged
    try:
        recording = await fetch_recording(demo, submission, tab.proxy.url)
        async with player(tab.browser, recording.data) as page:
            frames, words = await sample_frames(page), recording.captions
            sound = await decode_sound(page) if transcriber and not words else b""
    except Unplayable as why:
        return DemoReview(Rating.open(f"the demo was not watched, because {why}"))
    if sound and (heard := await transcribe(sound, transcriber)) is None:
        notes.append("The transcriber failed, so the demo's speech was not heard.")
    elif sound:
        words = heard or ""
    words, steering = without_steering(tab.config.masker.hide(words))
    tab.record.note_steering("the demo", steering)
    used = [*tab.record.checks]
    for picture, time in frames.items():
        number = len(tab.record.checks) + 1
        tab.record.checks.append(
            BrowserCheck(
                number=number,
                goal=WATCHING,
                url=tab.config.masker.hide(demo.target),
                action=f"Watch the demo at {time}",
                expected="the story's outcome",
                actual="a frame was taken",
                text=excerpt(words, 4000) if number == len(used) + 1 else "",
                screenshot=tab.record.keep_picture(number, picture),
            )
        )
    if not judge:
        return unjudged
    rating = await judge.recording(tab.record.checks[len(used) :], words, used)
    return DemoReview(rating, DemoSeen.WATCHED if rating.citations else DemoSeen.REACHABLE)
