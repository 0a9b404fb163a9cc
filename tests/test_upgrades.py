"""An upgrade moves the versions of the graders that it corrects, and of no others."""

import json

import pytest

from judgeflow.providers.openai_compatible import OpenAIProvider

# As the first release gave them.
KEPT = {
    "{kind: exact}": "15ee0d47f13b",
    "{kind: exact, extract: last_line}": "7799c0f53e5a",
    "{kind: contains, ignore_case: true}": "3ddf698d4406",
    "{kind: regex, pattern: a}": "22ec7ce11756",
    "{kind: state}": "49c16985e847",
    "{kind: similarity, metric: fuzzy, threshold: 1}": "a1cdbf8f8c7e",
    "{kind: judge, model: m}": "e7538ddf405f",
    "{kind: judge, model: m, platform: vertex}": "8d23c4298681",
    "{kind: judge, model: m, platform: bedrock}": "48d8b8dc2ed4",
    "{kind: judge, model: m, base_url: 'http://proxy'}": "e7538ddf405f",
    "{kind: judge, model: m, provider: openai-compatible}": "42d4868db367",
    "{kind: judge, model: m, provider: openai-compatible, server: local, base_url: 'http://box/v1'}": "904f510bb243",
}
CORRECTED = {
    "{kind: numeric}": "e5bbad6cc5a1",
    "{kind: normalized}": "03c39a762691",
    "{kind: contains, normalize: true}": "0f1bd5d88c7e",
    "{kind: json}": "374981f8d09b",
    "{kind: tests, tests: t.py}": "da99f4985d13",
    "{kind: exact, extract: boxed}": "818a2f908e89",
    "{kind: exact, extract: code_block}": "20254fbd4089",
    "{kind: exact, extract: {json: a}}": "219d52fed39b",
    "{kind: judge, model: m, platform: bedrock-mantle}": "7bdfcdad74eb",
    "{kind: judge, model: m, provider: agent-sdk}": "b7cec028d25d",
    "{kind: judge, model: m, provider: openai-compatible, base_url: 'http://box/v1'}": "42d4868db367",
}


def test_which_versions_move(bare):
    bare.write("graders/t.py", "assert True\n")
    for settings, released in (KEPT | CORRECTED).items():
        bare.write("graders/g.yaml", settings)
        grader = bare.load("g")
        assert (grader.version_before_upgrade, grader.version != released) == (released, settings in CORRECTED), (
            settings
        )


@pytest.mark.parametrize(("had_an_address", "cause"), [(True, "upgrade"), (False, "model")])
def test_status_tells_the_upgrade_from_an_address_that_was_added(user, api, monkeypatch, had_an_address, cause):
    user.add_labelled(70, 50)
    settings = {"kind": "judge", "provider": "openai-compatible", "model": "m"}
    addressed = {**settings, "base_url": f"{api.url}/local/v1"}
    user.write("graders/g.yaml", json.dumps(addressed if had_an_address else settings))
    with monkeypatch.context() as released:
        released.setattr(OpenAIProvider, "identity", OpenAIProvider.identity_before_upgrade)
        assert user.json("certify g")["trust"] == "trusted"
    user.write("graders/g.yaml", json.dumps(addressed))
    assert (user.status("g")["trust"], user.status("g")["changed"]) == ("lapsed", [cause])
