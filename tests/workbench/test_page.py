"""The review page in a real browser."""

import csv
import re
import shutil

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from lsinet.search import search
from lsinet.server import Access

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
NEW = "=Drones <img src=x>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Fails on a script's error, and on anything that is not loaded from the server."""
    page, errors, urls = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    page.close()
    assert not errors and all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in urls)


def test_from_upload_through_correction_to_download(page, serve, folder, own, fresh, write_jsonl, tmp_path):
    url, keys, status = serve(folder), page.keyboard, page.locator("#status")
    unknown = {"id": "odd", "title": "ɮɮɮ <ɮ>", "descriptors": []}
    page.goto(url)
    expect(page.get_by_label("Title")).to_be_focused()
    page.set_input_files("#file", write_jsonl(tmp_path / "new.jsonl", [*fresh[:5], unknown]))
    expect(status).to_have_text("Opened 6 records.")
    certainty = [int(text[:-1]) for text in page.locator("#queue .state").all_inner_texts()]
    assert certainty == sorted(certainty)
    expect(page.locator("#title")).to_have_text(unknown["title"])
    expect(page.locator("#nothing")).to_contain_text("no known descriptor")

    page.get_by_role("combobox", name="Add a class").fill("half typed")
    page.locator("#title").focus()
    keys.press("ArrowRight")
    expect(page.locator("#where")).to_contain_text("Record 2 of 6")
    expect(page.get_by_role("combobox", name="Add a class")).to_have_value("")
    record = next(one for one in fresh if page.inner_text("#where").endswith(one["id"]))
    best = own.suggest([record], explain=True)[0]["suggestions"]
    expect(page.get_by_role("checkbox", name=best[0]["id"])).to_be_focused()
    expect(page.get_by_role("complementary")).to_contain_text(best[0]["because"][0]["term"])
    expect(page.get_by_role("complementary")).to_contain_text(best[0]["precedents"][0]["id"])

    for key in "raau":  # reject the first, accept the next two, and think better of the last
        keys.press(key)
    expect(status).to_contain_text(f"Undone: Accepted {best[2]['id']}")
    keys.press("c")
    keys.type(NEW)
    keys.press("Enter")
    expect(page.get_by_role("checkbox", name=NEW)).to_be_checked()
    ticked = page.locator("#suggestions .accepted .name").all_inner_texts()
    assert ticked[:2] == [NEW, best[1]["id"]]

    def first_now():
        form = {"text": record["title"], "terms": record["descriptors"]}
        return requests.post(url + "v1/projects/demo/suggest", form).json()["results"][0]["uri"]

    keys.press("Enter")
    expect(page.locator("#where")).to_contain_text("Record 3 of 6")
    assert first_now() == NEW
    keys.press("u")
    expect(status).to_have_text("Took the saved decision back.")
    assert first_now() == best[0]["id"]
    keys.press("Enter")
    expect(page.locator("#tally")).to_contain_text("1 of 6 reviewed")

    keys.press("d")
    expect(page.get_by_role("dialog")).to_contain_text("5 records not yet reviewed")
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "new-reviewed.csv"
    rows = {row["id"]: row for row in csv.DictReader(download.value.path().read_text().splitlines())}
    assert len(rows) == 6 and rows[record["id"]]["lsinet_classes"] == "'" + "; ".join(ticked)
    assert not page.locator("main img").count()
    assert [id for id, row in rows.items() if row["lsinet_classes"]] == [record["id"]]

    keys.press("d")
    page.get_by_label("not yet reviewed").check()
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Download").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert sum(bool(row["lsinet_classes"]) for row in rows) > 1

    page.reload()
    expect(page.get_by_label("Title")).to_be_focused()
    page.set_input_files("#file", tmp_path / "new.jsonl")
    expect(page.locator("#tally")).to_contain_text("1 of 6 reviewed")


def test_a_missing_field_is_named_and_an_unticked_class_rejected(page, serve, folder, own, write_jsonl):
    page.goto(serve(folder))
    expect(page.get_by_label("Title")).to_be_focused()
    path = write_jsonl(folder.parent / "old.jsonl", [{"title": "court", "classes": ["Wrong", "Right"]}])
    page.set_input_files("#file", path)
    expect(page.get_by_role("alert")).to_contain_text("No record in old.jsonl has “descriptors”")
    page.get_by_role("button", name="Reject Wrong").click()
    page.get_by_role("button", name="Reject Wrong", pressed=True).click()
    page.get_by_role("button", name="Save 1 class").click()
    expect(page.locator("#tally")).to_have_text("1 of 1 reviewed")
    (decision,) = own.decisions.read()
    assert (decision.record.targets, decision.rejected) == (["Right"], ["Wrong"])


def test_a_typed_record_search_and_the_token(page, serve, folder, own):
    url, keys = serve(folder, access=Access(token="sésame")), page.keyboard
    page.goto(url)
    page.get_by_role("combobox", name="Descriptors").press_sequentially("refo pris")
    page.get_by_role("option", name="prison reform").click()
    best = own.suggest([{"descriptors": ["prison reform"]}])[0]["suggestions"][0]["id"]
    expect(page.get_by_role("checkbox").first).to_have_accessible_name(re.compile(best))
    keys.press("Escape")
    keys.press("s")
    expect(page.locator("#hits > li")).to_have_count(20)
    found = search(own, own.query(["prison reform"]))[0]["id"]
    page.locator("#hits > li").first.get_by_role("button", name=f"More like {found}").click()
    expect(page.locator("#hits > li").first).to_contain_text(search(own, like=found)[0]["id"])
    page.get_by_role("button", name="Close").click()

    page.get_by_role("button", name=f"Reject {best}").click()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Token", exact=True).fill("sésame")
    keys.press("Enter")
    expect(page.locator("#tally")).to_have_text("1 of 1 reviewed")
    assert own.decisions.read()[0].rejected == [best]
    assert not re.search(
        r"- (button|checkbox|combobox|textbox):?$", page.locator("body").aria_snapshot(), re.M
    )

    page.goto(url + "docs")
    expect(page.get_by_role("heading", name="POST /v1/projects/{project_id}/learn")).to_be_visible()
