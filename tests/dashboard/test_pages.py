"""Each page in Chromium, with the real services behind it."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from sylbus.bus import keys
from sylbus.v1.call_pb2 import CallInfo, Syllable, Transcript, Utterance
from tests.stack import until

LOST = "I have lost my credit card, please block it."
BALANCE = "What is the balance of my checking account?"
ROLES = {0: "caller", 1: "agent"}


def row(page, call):
    return page.locator(f'tr[data-call="{call}"]')


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_live_calls_update_in_place_and_can_be_filtered(page, stack, api):
    def say(call, lines, agent, finish=False):
        stack.say(call, lines, finish=finish, metadata={"agent": agent, "queue": "board"})

    page.goto("/?label=queue=board", wait_until="networkidle")  # a late font or menu moves rows
    expect(page.get_by_text(re.compile("No calls? in progress"))).to_be_visible()
    say("first", [], "Ana")
    say("second", [(0, BALANCE)], "Ben")
    expect(row(page, "first")).to_contain_text("Listening…")
    expect(row(page, "second")).to_contain_text(re.compile(r"Balance.*\d\d%"))
    place = row(page, "second").bounding_box()

    say("first", [(0, LOST)], "Ana")
    expect(row(page, "first")).to_contain_text("Lost card")
    expect(page.locator('.bar[data-topic="lost_card"] .value')).to_have_text("1")
    assert row(page, "second").bounding_box() == place

    page.get_by_label("Agent").select_option("Ben")
    expect(page.locator(".board .name a")).to_have_text(["second"])
    page.reload()  # the filters are in the address
    expect(page.locator(".board .name a")).to_have_text(["second"])
    expect(card(page, "Last 24 hours")).to_contain_text("1 call")
    page.get_by_label("Agent").select_option("")
    page.locator('.bar[data-topic="lost_card"]').click()
    expect(page.locator(".board .name a")).to_have_text(["first"])
    page.get_by_label("Topic", exact=True).select_option("")

    row(page, "second").hover()
    place = row(page, "second").bounding_box()
    say("first", [], "Ana", finish=True)
    expect(row(page, "first")).to_contain_text("Ended")
    expect(card(page, "Just ended")).to_contain_text(re.compile("Lost card.*first"))
    assert row(page, "second").bounding_box() == place
    row(page, "second").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("second")
    page.go_back()
    expect(row(page, "second")).to_be_visible()
    api.delete("/api/call?id=second").raise_for_status()
    expect(page.locator('[data-call="second"]')).to_have_count(0)


def test_a_call_looks_alike_live_and_past(page, stack):
    info = {"roles": ROLES, "metadata": {"recording_url": "https://recordings.example/a.wav#x"}}
    stack.say("story", [(1, "Hello, how can I help?")], finish=False, **info)
    page.goto("/call?id=story")
    turns = page.locator(".turn")
    expect(turns).to_have_count(1)
    expect(page.locator(".pill")).to_have_text("Live")

    last = stack.say("story", [(0, LOST), (0, "It is 4111 1111 1111 1111.")], **info)
    expect(page.locator(".pill")).to_have_text("Ended")
    expect(turns.locator("b")).to_have_text(["Agent", "Caller", "Caller"])
    expect(turns.nth(1).locator(".words")).to_have_text(LOST)
    expect(turns.nth(1).locator("mark.phrase").first).to_contain_text(re.compile("lost|card"))
    expect(turns.nth(2).locator(".words")).to_have_text("It is # # # #.")
    share = min(round(100 * last.posteriors["lost_card"]), 99)
    expect(page.locator(".bar.chosen")).to_have_text(f"Lost card{share}%")
    live = page.locator(".conversation").inner_text()

    turns.nth(1).locator("a.at").click()
    page.reload()
    expect(page.locator(".turn.current")).to_contain_text(LOST)
    assert page.locator(".conversation").inner_text() == live
    start = float(page.url.rpartition("t=")[2])
    listen = turns.nth(1).get_by_role("link", name="Listen")
    expect(listen).to_have_attribute("href", f"https://recordings.example/a.wav#t={start:.1f}")

    expect(page.locator(".syllables")).to_have_count(0)
    page.get_by_label("Syllables").check()
    expect(turns.nth(1).locator(".syllables")).to_contain_text("K AA R D")

    page.locator(".timeline .u-over").hover(position={"x": 5, "y": 50})
    expect(page.locator(".bar.chosen")).to_contain_text("Other")  # as of the greeting

    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_role("alert")).to_have_text("This call was erased.")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("story")


def test_a_call_that_ends_while_its_page_loads_is_shown_as_ended(page, stack):
    stack.say("brief", [(0, LOST)], finish=False)
    held = []
    for path in ("**/main.js", "**/pages/call.js"):
        page.route(path, lambda route: held.append(route))
    with page.expect_response("**/api/call?*"):
        page.goto("/call?id=brief", wait_until="commit")
    stack.say("brief", [])
    until(lambda: page.wait_for_timeout(10) or len(held) == 2)
    main, call = sorted(held, key=lambda route: "pages" in route.request.url)
    main.continue_()
    expect(page.locator("#health")).to_have_text("Connected")
    call.continue_()
    expect(page.locator(".pill")).to_have_text("Ended")


def test_a_link_into_a_long_call_shows_that_moment(page, stack, api):
    stack.say("long", [(n % 2, "Well, let me see. " * (1 + n % 7)) for n in range(220)])
    moment = api.get("/api/call?id=long").json()["moments"][170]
    page.goto("/call?id=long")
    expect(page.locator(".turn")).to_have_count(220)
    page.goto(f"/call?id=long&t={moment['start']}")
    expect(page.locator(".turn").nth(170)).to_contain_class("current")
    expect(page.locator(".turn.current")).to_be_in_viewport(ratio=0.9)


def test_syllables_stand_in_where_there_are_no_words(page, stack):
    leg = stack.ledger.open(CallInfo(id="sounds"), "test", (0,))
    heard = [Syllable(phones="M AY", start=0, end=1), Syllable(phones="K AA R D", start=1, end=2)]
    said = Utterance(end=2, transcript=Transcript(syllables=heard))
    stack.ledger.publish(leg, said, 2, keys.TRANSCRIPTS)
    stack.ledger.finish(leg, 2)
    stack.say("after sounds", [(0, "Hello.")])
    page.goto("/call?id=sounds")
    expect(page.locator(".said")).to_have_text("M AY · K AA R D")


def test_search_leads_to_the_moment_and_rules_raise_alerts(page, stack, api):
    stack.say("named", [(0, "Good morning."), (0, "My name is Katherine Featherstone, hello.")])
    page.goto("/system")
    page.keyboard.press("/")
    expect(page.get_by_label("Search by sound")).to_be_focused()
    page.keyboard.type("Cathryn Fetherstone\n")
    hit = page.locator(".found").first
    expect(hit).to_contain_text("My name is", ignore_case=True)
    hit.click()
    expect(page.locator(".turn.current mark.hit")).to_have_text("Katherine Featherstone,")
    page.go_back()
    page.get_by_label("Search by sound").fill("???")
    page.keyboard.press("Enter")
    expect(card(page, "Hits").get_by_role("alert")).to_be_visible()

    page.get_by_label("Phrase to watch for").fill("speak to a manager")
    page.keyboard.press("Enter")
    expect(card(page, "Watch phrases").get_by_role("listitem")).to_contain_text("a manager")
    page.get_by_label("Topic to watch for").select_option("lost_card")
    page.get_by_label("Probability in percent").fill("60")
    page.keyboard.press("Enter")
    expect(card(page, "Topic rules").get_by_role("listitem")).to_contain_text("above 60%")

    page.get_by_role("link", name="Live").click()
    stack.say("angry", [(0, LOST), (0, "I want to speak to a manager now.")], finish=False)
    expect(row(page, "angry").locator(".badge")).to_have_text("2")
    alerts = card(page, "Alerts").locator(".flag")
    expect(alerts).to_have_count(2)
    stack.say("angry", [])
    page.reload()  # earlier alerts come from the archive
    alerts.filter(has_text="manager").click()
    expect(page.locator(".turn.current mark.alert")).to_have_text("speak to a manager")
    expect(page.locator(".turn .flag")).to_have_text(
        ["Lost card above 60%", "“speak to a manager”"]
    )

    page.get_by_role("link", name="Search").click()
    for name in ("Watch phrases", "Topic rules"):
        card(page, name).get_by_role("button", name="Remove").click()
        expect(card(page, name).get_by_role("listitem")).to_have_count(0)
    assert api.get("/api/rules").json() == {"rules": []}


def test_the_archive_is_paged_and_filtered(page, stack):
    for n in range(55):
        lines = [(0, BALANCE if n else LOST)]
        stack.say(f"paged-{n}", lines, wait=n == 54, metadata={"queue": "paged"})
    page.goto("/calls?label=queue=paged")
    expect(page.locator(".count")).to_have_text("55 calls")
    page.get_by_role("button", name="Show older calls").click()
    expect(page.locator(".name a")).to_have_text([f"paged-{n}" for n in range(54, -1, -1)])
    page.get_by_label("Topic").select_option("lost_card")
    expect(page.locator(".name a")).to_have_text(["paged-0"])


def test_the_microphone_moves_the_bars(page):
    page.goto("/try")
    page.get_by_role("button", name="Start speaking").click()
    expect(page.locator(".bar.chosen")).to_contain_text("Lost card")
    expect(page.get_by_role("status")).to_contain_text("Listening")
    expect(page.locator(".transcript")).to_contain_text("card")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status")).to_contain_text("Ended")


def test_a_dropped_recording_moves_the_bars(page, speech, api):
    def drop(name, content):
        files = page.evaluate_handle(
            """([name, bytes]) => {
                const files = new DataTransfer();
                files.items.add(new File([Uint8Array.from(bytes, (c) => c.charCodeAt())], name));
                return files;
            }""",
            [name, content.decode("latin-1")],
        )
        page.dispatch_event("main", "drop", {"dataTransfer": files})

    page.goto("/try")
    page.get_by_label("Play at real speed").uncheck()
    drop("notes.wav", b"not a recording")
    expect(page.get_by_role("alert")).to_contain_text("notes.wav", ignore_case=True)
    drop(speech.name, speech.read_bytes())
    expect(page.get_by_role("status")).to_contain_text("Endedlost card-")
    expect(page.locator(".bar.chosen")).to_contain_text("Lost card")
    expect(page.locator(".transcript")).to_contain_text("credit card")

    # Leaving the page hangs up.
    page.get_by_label("Play at real speed").check()
    page.locator("input[type=file]").set_input_files(speech)
    expect(page.get_by_role("status")).to_contain_text("Playing")
    page.get_by_role("link", name="System").click()
    until(lambda: not api.get("/api/calls?live=true&label=queue=Try it").json()["calls"])


def test_teaching_a_topic_and_switching_back(page, stack, api):
    asking = [(0, "I would like to ask about a mortgage for my new house.")]
    assert stack.say("untaught", asking).topic != "Mortgage"
    page.goto("/teach")
    page.get_by_label("Topic", exact=True).fill("Mortgage")
    page.get_by_label("What callers say").fill(
        "I want to apply for a mortgage\nwhat are your mortgage rates\n\n"
        "can I refinance my mortgage\na mortgage to buy a house\nabout my home mortgage"
    )
    page.get_by_role("button", name="Save phrases").click()
    expect(card(page, "3. Retrain")).to_contain_text("0 corrected calls and 5 phrases")

    page.goto("/call?id=untaught")
    page.get_by_label("True topic").select_option("Mortgage")
    until(lambda: api.get("/api/call?id=untaught").json()["corrected_topic"] == "Mortgage")
    page.get_by_role("link", name="Teach it").click()
    page.get_by_label("Corrected only").check()
    expect(page.locator(".excerpt")).to_have_text([asking[0][1]])
    expect(card(page, "3. Retrain")).to_contain_text("1 corrected call and 5 phrases")

    page.get_by_role("button", name="Retrain").click()
    expect(page.locator(".versus .old b")).to_have_text("0%")
    new = api.get("/api/jobs?id=retrain").json()["jobs"][0]["comparison"]["new_accuracy"]
    assert new > 0
    expect(page.locator(".versus .new b")).to_have_text(f"{new:.0%}")
    page.get_by_role("button", name="Switch to the new model").click()
    expect(page.get_by_text("New calls use the new model")).to_be_visible()
    assert stack.say("taught", asking).topic == "Mortgage"
    page.get_by_role("button", name="Switch back").click()
    expect(page.get_by_role("button", name="Switch to the new model")).to_be_visible()
    assert "Mortgage" not in stack.say("untaught again", asking).posteriors


def test_system_shows_a_dead_service_and_its_backlog(page, stack):
    page.goto("/system")
    expect(page.locator(".tile").first).to_contain_text("All ready")
    stack.stop("scorer")
    try:
        stack.say("waiting", [(0, LOST), (0, LOST)], wait=False)
        scorer = page.locator('[data-service="scorer"]')
        expect(scorer).to_contain_text("Down")
        expect(scorer.locator(".backlog")).to_contain_text("2oldest")
    finally:
        stack.start("scorer")
    expect(scorer).to_contain_text("Ready")
    expect(scorer).to_contain_text(re.compile(r"\d m?s"))


def test_a_restart_is_shown_and_loses_no_result(page, stack):
    stack.say("outlasts", [], finish=False)
    page.goto("/")
    row(page, "outlasts").hover()
    assert stack.stop("dashboard") == 0
    try:
        expect(page.locator("#offline")).to_contain_text("Disconnected")
        stack.say("outlasts", [(0, LOST)])
        stack.say("unseen", [(0, BALANCE)])
    finally:
        stack.start("dashboard")
    expect(page.locator("#offline")).to_be_hidden()
    expect(row(page, "outlasts")).to_contain_text("Lost cardEnded")
    expect(card(page, "Just ended")).to_contain_text(re.compile("Balance.*unseen.*outlasts"))


def test_users_text_stays_text_and_fits_a_narrow_screen(page, stack, api):
    markup = '<img src=x id="made">../?&#' + "w" * 60
    metadata = {"agent": markup, markup: "__proto__", "recording_url": "javascript:alert(1)"}
    stack.say(
        markup, [(0, f"{markup} aardvark")], finish=False, metadata=metadata, roles={0: markup}
    )
    api.put("/api/call/topic", params={"id": markup}, json={"topic": markup}).raise_for_status()
    api.put("/api/lessons", json={"topic": markup, "phrases": [markup]}).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    call = f"/call?{urlencode({'id': markup})}"
    for path in ("/", "/calls", "/search?q=aardvark", "/teach", call):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(markup)
        expect(page.locator("#made, a[href^=javascript]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("Switch between light and dark").press("Enter")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    api.put("/api/lessons", json={"topic": markup, "phrases": []})
    api.delete("/api/call", params={"id": markup})
    expect(page.get_by_role("alert")).to_have_text("This call was erased.")
