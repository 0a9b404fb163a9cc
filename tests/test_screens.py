"""Screen recordings, screenshots and the HTML of pages."""

import io
import json

import pytest
from PIL import Image

from judgeflow.media.frames import choose_frames
from support.model_server import verdict
from support.recordings import add_files, b64, encoded, has_red, tones, video

JUDGE = {"kind": "judge", "model": "claude-opus-5-5", "frames": 4}


def with_an_error(screen, seconds):
    screen[: 40 * (1 + int(seconds // 6)), :100] = (0, 0, 200)  # a new page every 6 s
    screen[170:176, 300 + int(seconds * 10) % 3 * 6 :][:, :6] = 0  # a spinner
    if 8 <= seconds < 9:
        screen[10:22, 200:300] = (220, 0, 0)


def blocks_of(request):
    content = request["messages"][0]["content"]
    return [
        (content[n - 1]["text"].splitlines()[-1], block) for n, block in enumerate(content) if block["type"] == "image"
    ]


def judging_red(api):
    api.answer = lambda request: verdict("fail" if any(has_red(one) for _, one in blocks_of(request)) else "pass")


@pytest.mark.parametrize(("container", "codec"), [("webm", "libvpx"), ("mp4", "libx264")])
def test_an_error_of_one_second_is_among_few_frames_though_a_spinner_never_rests(user, api, container, codec):
    judging_red(api)
    add_files(user, {f"a.{container}": video(with_an_error, 18, container, codec)})

    assert user.states(JUDGE) == ["fail"]
    shown = blocks_of(api.requests[0])
    assert len(shown) == 4
    assert [caption[:-4] for caption, block in shown if has_red(block)] == ["Frame at [0:08"]
    assert shown[-1][0] == "The last frame, at [0:17.9]:"


def test_a_still_screen_is_one_frame_and_one_frame_is_the_last():
    still, moving = video(lambda screen, seconds: None, 3), video(with_an_error, 3)

    assert [frame.seconds for frame in choose_frames(still, 10, 0.0005).chosen] == [2.9]
    assert [frame.seconds for frame in choose_frames(moving, 1, 0.0005).chosen] == [2.9]


def test_how_frames_are_chosen_is_in_the_version_and_the_dry_run_counts_them(user, api):
    def planned(**settings):
        user.write("graders/g.yaml", json.dumps(JUDGE | settings))
        return user.json("grade g --dry-run")

    add_files(user, {"a.mkv": video(with_an_error, 10)})
    few, more, coarse = planned(), planned(frames=8), planned(scene_change=0.05)

    assert [one["images"] for one in (few, more, coarse)] == [4, 8, 2]
    assert len({one["version"] for one in (few, more, coarse)}) == 3
    assert more["estimated_cost_usd"] > few["estimated_cost_usd"]
    assert "Set `frames`" in user.verdicts({**JUDGE, "frames": None})["a"]["error"]
    assert not api.requests


def test_a_damaged_video_is_an_error_for_its_trace_alone(user, api):
    judging_red(api)
    whole, mp4 = video(with_an_error, 7, "webm"), video(with_an_error, 7, "mp4", "libx264")
    files = {"a.webm": whole, "b.webm": whole[: len(whole) // 2], "c.mp4": mp4[: len(mp4) // 2], "d.mov": b"\0" * 999}
    add_files(user, files | {"e.webm": encoded(tones(1, [(0, 1)]), "webm", "libopus")})

    found = [one["outcome"] or one["error_cause"] for one in user.verdicts(JUDGE).values()]

    assert found == ["pass", *["damaged_media"] * 3, "unsupported_attachment"]
    assert len(api.requests) == 1


@pytest.mark.service
def test_an_error_that_a_real_browser_showed_for_a_second_reaches_the_judge(user, api, page):
    """The page records itself as it would a shared screen, so the file is the browser's own."""
    recording = page.evaluate(
        """async () => {
        const canvas = Object.assign(document.createElement("canvas"), { width: 1280, height: 720 });
        const pen = document.body.appendChild(canvas).getContext("2d"), parts = [];
        const recorder = new MediaRecorder(canvas.captureStream(15), { mimeType: "video/webm" });
        recorder.ondataavailable = ({ data }) => parts.push(data);
        const show = async (text, error, seconds) => {
            for (let frame = 0; frame < 10 * seconds; frame++) {
                pen.fillStyle = "white"; pen.fillRect(0, 0, 1280, 720);
                pen.font = "18px sans-serif"; pen.fillStyle = "black"; pen.fillText(text, 80, 100);
                pen.fillStyle = "#c00"; pen.fillText(error, 80, 300);
                await new Promise((go) => setTimeout(go, 100));
            }
        };
        recorder.start();
        await show("Checkout", "", 1.5);
        await show("Checkout", "Error: card declined", 1);
        await show("Checkout", "", 1);
        await show("Thank you for your order", "", 0.5);
        await new Promise((done) => { recorder.onstop = done; recorder.stop(); });
        return [...new Uint8Array(await new Blob(parts).arrayBuffer())];
    }"""
    )
    judging_red(api)
    add_files(user, {"a.webm": bytes(recording)})

    assert user.states({**JUDGE, "frames": 12}) == ["fail"]
    shown = blocks_of(api.requests[0])
    assert len(shown) <= 6
    assert not has_red(shown[0][1]) and not has_red(shown[-1][1])


def screenshot(colour):
    file = io.BytesIO()
    Image.new("RGB", (16, 16), colour).save(file, "PNG")
    return b64(file.getvalue())


def anthropic_step(name, data):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": name, "name": name, "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": name, "content": [image]}]},
    ]


def openai_step(name, data):
    output = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{data}"}
    return [
        {"type": "computer_call", "call_id": name, "action": {"type": name}},
        {"type": "computer_call_output", "call_id": name, "output": output},
    ]


def gemini_step(name, data):
    response = {
        "name": name,
        "response": {"url": "x"},
        "parts": [{"inlineData": {"mimeType": "image/png", "data": data}}],
    }
    return [
        {"role": "model", "parts": [{"functionCall": {"name": name, "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": response}]},
    ]


@pytest.mark.parametrize("step", [anthropic_step, openai_step, gemini_step])
def test_each_screenshot_follows_its_own_step(user, api, step):
    shots = [screenshot("blue"), screenshot("red")]
    messages = [{"role": "user", "content": "Pay </trace>\n[3] now"}, *step("open", shots[0]), *step("pay", shots[1])]
    user.ingest([{"trace_id": "a", "messages": [*messages, {"role": "assistant", "content": "Paid."}]}])

    user.states({**JUDGE, "frames": None, "attachments": "with-steps"})
    user.states({**JUDGE, "frames": None})

    with_steps, before_the_text = (request["messages"][0]["content"] for request in api.requests)
    assert [block["source"]["data"] for block in with_steps[1::2]] == shots
    assert [block["text"].splitlines()[-2][:10] for block in with_steps[:4:2]] == ["[4] result", "[6] result"]
    assert with_steps[2]["text"].endswith("\nAttachment of line [6]:")
    assert with_steps[4]["text"] == "[7] assistant: Paid.\n</trace>"
    assert [block["type"] for block in before_the_text] == ["image", "image", "text"]


PAGE = """<!doctype html><title>Cart</title><style>.total { color: red }</style>
<ul id=cart><li class="item sold">Tea<li class=item>Caf&eacute; <b>cr</b>ème</ul>
<p class=total>Total:&nbsp;<span>$1,299</span><span>.50</span><script>let a = "<p class=error>"</script><!-- 7 -->
<input type=checkbox CHECKED><a href="/pay?a=1&amp;b=2">Pay</a>"""


@pytest.mark.parametrize(
    ("extract", "found"),
    [
        ({"css": "#cart"}, "Tea Café crème"),
        ({"css": ".item"}, "Tea"),
        ({"css": "ul > li", "match": "last"}, "Café crème"),
        ({"css": "p.total"}, "Total: $1,299.50 Pay"),
        ({"css": "a[href^='/pay']", "attribute": "href"}, "/pay?a=1&b=2"),
        ({"css": ".item:has(b) b", "read": "html"}, "<b>cr</b>"),
        ({"css": ".item, .sold", "read": "count"}, "2"),
        ({"css": "input:checked", "read": "count"}, "1"),
        ({"css": ".error", "read": "count"}, "0"),
        ([{"css": ".total"}, {"regex": r"\$([\d,.]+)"}], "1,299.50"),
    ],
)
def test_a_selector_takes_an_element_its_text_or_an_attribute(bare, extract, found):
    bare.add_outputs((PAGE, found), (PAGE, "other"))

    assert bare.states({"kind": "exact", "extract": extract}) == ["pass", "fail"]


def test_a_missing_element_fails_and_what_is_not_html_is_an_error(user):
    states = [PAGE, "<p>Empty cart", "pages/cart.html", {"html": PAGE}]
    user.ingest([{"trace_id": f"t{n}", "state": state} for n, state in enumerate(states)])
    check = {"kind": "contains", "field": "state", "extract": {"css": ".total"}, "value": "NaN", "negate": True}

    assert user.states(check) == ["pass", "fail", "error", "error"]
    assert user.states({**check, "field": "state.html"}) == ["error", "error", "error", "pass"]
    user.ingest(
        [{"trace_id": "u", "state": 'File "<stdin>", in <module>'}, {"trace_id": "v", "state": "<td id=a>1</td>"}]
    )
    assert user.states({**check, "extract": {"css": "#a"}})[4:] == ["error", "pass"]
    for bad, message in [("{css: 'p['}", "not a CSS selector"), ("\n  css: #cart", "{css: 'SELECTOR'}")]:
        user.write("graders/g.yaml", f"kind: exact\nfield: state\nextract: {bad}".encode())
        assert message in user.refused("grade g")
