"""The server as Annif's clients see it. `LSINET_ANNIF` names an environment that has Annif itself."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import jsonschema
import pytest
import requests
import yaml
from annif_client import AnnifClient
from fastapi.testclient import TestClient

import lsinet
from lsinet.server import Access, create_app

SUGGEST, LEARN = "/v1/projects/demo/suggest", "/v1/projects/demo/learn"
LESSON = [{"text": "prison reform", "subjects": [{"uri": "http://example.org/new"}]}]


def client_of(*folders, **access):
    return TestClient(create_app(folders, Access(**access), "cpu"), "http://127.0.0.1")


@pytest.fixture
def client(folder):
    return client_of(folder)


@pytest.fixture(scope="module")
def annif():
    if not os.environ.get("LSINET_ANNIF"):
        pytest.skip("LSINET_ANNIF is not set")
    return Path(os.environ["LSINET_ANNIF"]).absolute()


@pytest.fixture(scope="module")
def by_uri(records, train_small, tmp_path_factory):
    """A model of descriptors alone, whose classes have URIs, labels and notations."""
    place = tmp_path_factory.mktemp("uris")
    names = sorted({name for record in records for name in record["classes"]})
    lines = (f"<http://example.org/{n}>\t{name}\t{n:03}\n" for n, name in enumerate(names))
    (place / "classes.tsv").write_text("".join(lines))
    fields = {"terms": "descriptors", "target": "classes", "vocabulary": {"classes": place / "classes.tsv"}}
    train_small(records[:400], place / "uris", **fields)
    return place / "uris"


def test_annif_client_suggests_and_learns(serve, folder, by_uri, model):
    annif = AnnifClient(api_base=serve(folder, by_uri) + "v1/")
    assert annif.api_info["title"] == "lsinet"
    assert [project["project_id"] for project in annif.projects] == ["demo", "uris"]
    assert annif.get_project("demo")["is_trained"]
    with pytest.raises(ValueError, match="not found"):
        annif.get_project("other")
    expected = [(one["id"], one["score"]) for one in model.suggest([{"title": "court"}], 3)[0]["suggestions"]]
    found = [(hit["uri"], hit["score"]) for hit in annif.suggest("demo", "court", limit=3)]
    assert found == [(id, pytest.approx(score, abs=1e-5)) for id, score in expected]
    assert len(annif.suggest("demo", "court", threshold=found[1][1])) == 2
    assert annif.suggest("demo", "") == annif.suggest("demo", "court", limit=0) == []
    batch = annif.suggest_batch("demo", [{"text": "court", "document_id": "d1"}, {"text": ""}], limit=2)
    assert [(one["document_id"], len(one["results"])) for one in batch] == [("d1", 2), (None, 0)]
    assert annif.learn("demo", LESSON).status_code == 204
    assert annif.suggest("demo", "prison reform")[0]["uri"] == "http://example.org/new"


def test_descriptors_arrive_as_terms_metadata_or_text(by_uri, records):
    terms, client = records[0]["descriptors"][:3], client_of(by_uri)
    best = lsinet.load(by_uri).suggest([{"descriptors": terms}])[0]["suggestions"][0]
    texts = ({"text": between.join(terms)} for between in ("; ", ", ", " ", "\n"))
    for form in ({"terms": terms}, {"text": "", "metadata_Descriptors": "|".join(terms)}, *texts):
        hit = client.post("/v1/projects/uris/suggest", data=form | {"explain": True}).json()["results"][0]
        assert (hit["uri"], hit["label"], hit["score"]) == (best["id"], best["label"], best["score"])
        assert int(hit["notation"]) == int(hit["uri"].rpartition("/")[2])
        assert hit["because"][0]["term"] in terms


def test_answers_follow_annifs_openapi_description(annif, folder, by_uri):
    spec = yaml.safe_load(next(annif.glob("lib/*/site-packages/annif/openapi/annif.yaml")).read_text())

    def as_json_schema(part):
        if not isinstance(part, dict):
            return list(map(as_json_schema, part)) if isinstance(part, list) else part
        part = {key: as_json_schema(value) for key, value in part.items()}
        return {"anyOf": [part, {"type": "null"}]} if part.get("nullable") else part

    client, project = client_of(folder, by_uri, host="0.0.0.0"), "/projects/{project_id}"
    calls = [
        *(("get", path, {}, 200) for path in ("/", "/vocabs", "/projects", project)),
        ("post", f"{project}/suggest", {"data": {"text": "prison reform"}}, 200),
        ("post", f"{project}/suggest", {"data": {"text": "a", "limit": -1}}, 400),
        ("post", f"{project}/suggest-batch", {"json": {"documents": LESSON}}, 200),
        ("post", f"{project}/suggest-batch", {"json": {"documents": LESSON * 33}}, 400),
        ("post", f"{project}/learn", {"json": LESSON}, 403),
    ]
    for id, method, path, options, status in [
        *((id, *call) for id in ("demo", "uris") for call in calls),
        ("other", "get", project, {}, 404),
    ]:
        answer = client.request(method, "/v1" + path.format(project_id=id), **options)
        assert answer.status_code == status
        described = spec["paths"][path][method]["responses"][str(status)]
        described = spec["components"]["responses"].get(described.get("$ref", "").split("/")[-1], described)
        schema = described["content"][answer.headers["content-type"]]["schema"]
        whole = as_json_schema({"allOf": [schema], "components": spec["components"]})
        jsonschema.Draft4Validator(whole).validate(answer.json())


def test_annifs_http_backend_gets_suggestions(annif, serve, by_uri, tmp_path):
    endpoint = serve(by_uri) + "v1/projects/uris/suggest"
    (tmp_path / "projects.cfg").write_text(f"[p]\nlanguage=en\nvocab=v\nbackend=http\nendpoint={endpoint}\n")
    command, options = annif / "bin/annif", {"cwd": tmp_path, "text": True, "input": "prison reform"}
    subprocess.check_output(
        [command, "load-vocab", "-L", "en", "v", by_uri.parent / "classes.tsv"], **options
    )
    lines = subprocess.check_output([command, "suggest", "p"], **options).splitlines()
    expected = requests.post(endpoint, {"text": "prison reform"}).json()["results"]
    assert [line.split("\t")[0] for line in lines] == [f"<{hit['uri']}>" for hit in expected] != []


def test_who_may_write(folder):
    def status(headers=None, auth=None, **access):
        return client_of(folder, **access).post(LEARN, json=LESSON, headers=headers, auth=auth).status_code

    site = "https://other.example"
    assert status({"origin": site}) == status({"origin": "null"}) == 403
    assert status({"origin": site}, origins=(site,)) == status({"sec-fetch-site": "same-site"}) == 403
    assert status({"host": "other.example", "origin": "http://other.example"}) == 403
    assert status(host="0.0.0.0") == status(hosts=("proxy.example",)) == status(token="right") == 403
    assert status({"authorization": "Bearer wrong"}, host="0.0.0.0", token="right") == 403
    assert not (folder / "corrections.sqlite").exists()
    assert status() == status({"origin": "http://127.0.0.1"}) == 204
    assert status({"authorization": "Bearer right"}, host="0.0.0.0", token="right") == 204
    assert status({"host": "proxy.example"}, ("any", "right"), hosts=("proxy.example",), token="right") == 204

    public = client_of(folder, host="0.0.0.0", origins=(site,))
    read = public.post(SUGGEST, data={"text": "court"}, headers={"origin": site})
    assert read.json()["results"] and read.headers["access-control-allow-origin"] == site
    for method, path in (("post", "decisions"), ("get", "decisions"), ("delete", "decisions/1")):
        assert public.request(method, f"/review/demo/{path}").status_code == 403


def test_bad_requests_are_refused_as_problems(client):
    as_json = {"headers": {"content-type": "application/json"}}
    for path, options, status in [
        (SUGGEST, {}, 400),
        (SUGGEST, {"json": {"text": "a"}}, 400),
        (SUGGEST, {"data": {"text": "a", "threshold": "nan"}}, 400),
        (SUGGEST, {"data": {"metadata_descriptors": ";".join(map(str, range(1001)))}}, 400),
        (SUGGEST, {"content": b"a" * 5_000_000}, 413),
        (LEARN, {"content": iter([b" " * 1_000_000] * 5), **as_json}, 413),
        (LEARN, {"content": b"[" * 100_000, **as_json}, 400),
        (LEARN, {"json": LESSON * 1001}, 400),
        (LEARN, {"json": [{"text": "no subjects"}]}, 400),
        (f"{SUGGEST}-batch", {"content": rb'{"documents": [{"document_id": "\ud800"}]}', **as_json}, 400),
        ("/review/demo/file?name=a.csv", {"content": b"no,such\nfields,here\n"}, 400),
        ("/review/demo/decisions", {"json": {"record": {}, "accepted": ["A"]}}, 400),
        ("/review/demo/search", {"json": {"like": "nobody"}}, 400),
    ]:
        answer = client.post(path, **options)
        assert answer.status_code == answer.json().get("status") == status, answer.text
        assert answer.headers["content-type"] == "application/problem+json" and "upload." not in answer.text
    assert client.delete(f"/review/demo/decisions/{2**70}").status_code == 400
    assert client.post(SUGGEST, data={"text": "court rights, " * 80_000}).json()["results"]


def test_a_record_learnt_over_the_api_is_recognised_in_a_file(client, own):
    client.post(LEARN, json=[LESSON[0] | {"document_id": "a"}])
    assert own.suggest([{"id": "a", "title": "prison reform"}])[0]["suggestions"][0].get("accepted")


def test_a_class_that_cannot_be_kept_is_refused_and_not_dropped(client):
    model = client.app.state.projects["demo"].model
    model.schema.excluded = frozenset([model.classes.key("Barred")])
    verdict = {"record": {"text": {"title": "court"}}, "accepted": ["Drones", "Barred"]}
    assert "Barred" in client.post("/review/demo/decisions", json=verdict).json()["detail"]
    assert not model.decisions.read()


def test_a_retrained_model_is_picked_up_under_load(serve, folder, by_uri):
    url, deadline = serve(folder) + SUGGEST[1:], time.monotonic() + 30

    def ask_until_new(_):
        answers = []
        while not (answers and answers[-1].startswith("http")) and time.monotonic() < deadline:
            answers.append(requests.post(url, {"text": "prison reform"}).json()["results"][0]["uri"])
            if len(answers) == 1:
                all_answered.wait()
        return answers

    new, all_answered = lsinet.load(by_uri), Barrier(17, timeout=30)
    (folder / "model.json").write_text("damaged")
    with ThreadPoolExecutor(16) as pool:
        clients = pool.map(ask_until_new, range(16))
        all_answered.wait()
        time.sleep(0.6)
        new.save(folder)
        assert all(not seen[0].startswith("http") and seen[-1].startswith("http") for seen in clients)


def test_the_command_serves_and_an_acknowledged_decision_survives_a_kill(cli, folder):
    command = [sys.executable, "-m", "lsinet", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+))", server.stderr.readline()).groups()
            assert "Choose another" in cli("serve", folder, "--port", port, ok=False).output
            assert requests.post(url + LEARN, json=LESSON).status_code == 204
        finally:
            server.kill()
    assert "example.org/new" in cli("suggest", folder, "--query", "prison reform", "--limit", 1).stdout
    assert "Two models" in cli("serve", folder, folder, ok=False).output


@pytest.mark.parametrize("useless", [{"text": "court", "subject": [{"uri": "A"}]}, LESSON[0] | {"text": " "}])
def test_learning_keeps_every_document_or_none(client, own, useless):
    answer = client.post(LEARN, json=[*LESSON, useless])
    assert answer.status_code == 400 and answer.json()["detail"].startswith("body.1: ")
    assert not own.decisions.read()


def test_a_learnt_document_is_not_shown_whole_as_a_title(client):
    client.post(LEARN, json=[LESSON[0] | {"text": "prison reform " * 30 + "confidential"}])
    answer = client.post(SUGGEST, data={"text": "prison reform " * 30, "explain": True})
    assert '"corrected":true' in answer.text and "confidential" not in answer.text


def test_a_learnt_title_is_recognised_whatever_the_case_of_its_column(records, train_small, tmp_path):
    model = train_small(records[:200], tmp_path / "demo", text="Title", target="classes")
    client_of(tmp_path / "demo").post(LEARN, json=[LESSON[0] | {"document_id": "a"}])
    assert model.suggest([{"id": "a", "Title": "prison reform"}])[0]["suggestions"][0].get("accepted")
    table = client_of(tmp_path / "demo").get("/review/demo/decisions").text
    assert table.startswith("id,Title,classes,lsinet_classes")


def test_sites_and_proxies_may_be_given_as_pasted_addresses(folder):
    client = client_of(folder, hosts=("https://Proxy.example/",), origins=("https://OPAC.example/search",))
    headers = {"host": "proxy.example", "origin": "https://opac.example"}
    answer = client.post(SUGGEST, data={"text": "court"}, headers=headers)
    assert answer.status_code == 200 and answer.headers["access-control-allow-origin"] == headers["origin"]
    for vague in ("opac.example", "*", "https://*.example"):
        with pytest.raises(lsinet.LsinetError, match="takes one site"):
            Access(origins=(vague,))
