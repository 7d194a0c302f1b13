import io
import os
import socket
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sylbus.audio import RawFormat, cut_file, load, prepare
from sylbus.errors import InputError
from tests.audio.sounds import assert_turns, call, convert, ffmpeg, raw, save, spans


@pytest.fixture
def wav(tmp_path):
    return save(tmp_path / "call.wav", call())


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.flac", "-ar 96000"),
        ("a.mp3", "-ar 44100"),
        ("a.m4a", "-ar 48000"),
        ("a.opus", "-b:a 96k"),
        ("a.wav", "-c:a pcm_mulaw"),
        ("a.wav", "-c:a pcm_f32le -ar 22050"),
        ("a.wav", "-c:a pcm_u8 -ar 6000"),
        ("a.mp4", "-f lavfi -i color=s=16x16:r=1:d=12 -c:v mpeg4 -ar 32000"),
    ],
)
def test_every_format_gives_the_same_turns(wav, name, options):
    ffmpeg("-i", wav, *options.split(), wav.with_name(name))
    assert_turns(cut_file(wav.with_name(name)), within=0.3)


def test_amr(tmp_path):
    caller = save(tmp_path / "caller.wav", call()[0])
    subprocess.run(["sox", caller, "-t", "amr-nb", "-C", "7", tmp_path / "a.amr"], check=True)
    assert_turns(cut_file(tmp_path / "a.amr"), channels=[0])


def test_big_endian_wav(wav):
    subprocess.run(["sox", wav, "-B", wav.with_name("rifx.wav")], check=True)
    np.testing.assert_array_equal(load(wav.with_name("rifx.wav")).samples, call())


def test_24_bits_held_in_32(wav):
    ffmpeg("-i", wav, "-c:a", "pcm_s32le", path := wav.with_name("wide.wav"))
    data = bytearray(path.read_bytes())
    struct.pack_into("<H", data, 38, 24)  # the count of valid bits
    np.testing.assert_array_equal(load(io.BytesIO(data)).samples, call())


def test_public_formats_all_open(data):
    for path in (data / "formats").iterdir():
        clips = list(cut_file(path))
        if path.name.startswith(("caller", "streaming")):
            assert len(clips) == 4, path.name
        if path.name.startswith("stereo"):
            assert {clip.channel for clip in clips} == {0, 1}


@pytest.mark.parametrize("encoding", ["mulaw", "alaw", "s16le", "s16be"])
def test_headerless(encoding):
    data = convert(call(), encoding)
    form = RawFormat.parse(f" {encoding.upper()}: 8000:2")
    assert_turns(cut_file(io.BytesIO(data), form))
    np.testing.assert_array_equal(form.decode(data), load(io.BytesIO(data), form).samples)


@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_every_g711_code_matches_ffmpeg(law):
    codes, form = bytes(range(256)), RawFormat(law)
    np.testing.assert_array_equal(form.decode(codes), load(io.BytesIO(codes), form).samples)


@given(st.text("mulaws16e:80²٣ -") | st.text())
def test_a_stated_format_is_understood_or_refused(text):
    try:
        form = RawFormat.parse(text)
    except InputError:
        return
    assert form.decode(bytes(form.stride)).shape == (form.channels, 1)


@pytest.mark.parametrize("name", ["-x.wav", "10:30.wav", "pipe:0", "é %d 電話.MP3", "\udcff.wav"])
def test_any_name(wav, name, monkeypatch):
    monkeypatch.chdir(wav.parent)
    os.rename(wav, name)
    assert_turns(cut_file(name))


@pytest.mark.parametrize("suffix", [".wav", ".m4a"])
def test_standard_input(wav, suffix):
    ffmpeg("-stream_loop", 3, "-i", wav, "-ar", 44100, path := wav.with_name("long" + suffix))
    code = "from sylbus.audio import cut_file; print(len(list(cut_file('-'))))"
    output = subprocess.check_output([sys.executable, "-c", code], input=path.read_bytes())
    assert int(output) == 16


def test_playlists_open_nothing(wav, monkeypatch):
    monkeypatch.chdir(wav.parent)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in [
            ("web.m3u8", playlist.format(url)),
            ("local.m3u8", playlist.format("call.wav")),
            ("list.wav", "ffconcat version 1.0\nfile call.wav\n"),
        ]:
            wav.with_name(name).write_text(text)
            with pytest.raises(InputError):
                load(name)
        with pytest.raises(InputError, match="No such file"):
            load(url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_bad_files_name_themselves_and_the_cause(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.wav").write_text("Not a recording.\n" * 100)
    (tmp_path / "notes.mp3").write_text("Not a recording.\n" * 100)
    (tmp_path / "call.raw").write_bytes(raw(call()))
    save(tmp_path / "header.wav", np.zeros(0))
    save(tmp_path / "slow.wav", call(), rate=2)
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:d=1", "-c:v", "mpeg4", tmp_path / "mute.mp4")
    for name, cause in {
        "missing.wav": "No such file",
        "": "directory",
        "empty.wav": "empty",
        "notes.wav": "not a recording",
        "notes.mp3": "not a recording",
        "call.raw": "--raw",
        "header.wav": "no sound",
        "slow.wav": "sample rate",
        "mute.mp4": "no sound track",
    }.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            list(cut_file(tmp_path / name))


@settings(max_examples=60)
@given(st.integers(0, 43), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused(place, damage):
    header = b"RIFF$\x7d\0\0WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
    data = bytearray(header + b"data\0\x7d\0\0" + raw(call()[1, :16000]))
    data[place : place + len(damage)] = damage
    try:
        assert all(clip.start < clip.end for clip in cut_file(io.BytesIO(data)))
    except InputError as error:
        assert str(error).startswith("the recording: ")


def test_a_file_cut_short_gives_what_it_has(wav):
    for name in ("a.mp3", "a.flac", "a.wav"):
        ffmpeg("-i", wav, path := wav.with_name(name))
        data = path.read_bytes()
        assert len(list(cut_file(io.BytesIO(data[: len(data) * 3 // 4 + 1])))) == 3


def test_files_joined_end_to_end_may_change_rate(wav):
    data = b"".join(ffmpeg("-i", wav, "-ar", rate, "-f", "adts", "-") for rate in (16000, 24000))
    assert len(list(cut_file(io.BytesIO(data)))) == 8


@pytest.mark.parametrize(
    "gains, channel", [((1, 1), 0), ((0.7, 1), 0), ((1, -1), 0), ((0.2, 1), 1)]
)
def test_the_same_sound_on_both_channels_counts_once(tmp_path, gains, channel):
    both = save(tmp_path / "both.wav", np.outer(gains, call()[0]))
    ffmpeg("-i", both, "-ar", 44100, tmp_path / "both.mp3")
    for path in (both, tmp_path / "both.mp3"):
        assert [span[0] for span in spans(cut_file(path))] == [channel] * 2


def test_two_people_speaking_at_once_both_count(tmp_path):
    together = np.stack([call()[0, 24000:48000], call()[1, :24000]])
    assert [span[0] for span in spans(cut_file(save(tmp_path / "a.wav", together)))] == [0, 1]


def test_a_long_recording_is_read_in_constant_memory(tmp_path, wav):
    path = save(tmp_path / "long.wav", np.tile(call(), 40))  # 14 MB
    list(cut_file(wav))
    tracemalloc.start()
    count = sum(1 for _ in cut_file(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 160
    assert peak < 4e6


@pytest.mark.parametrize("from_rate, to_rate", [(8000, 16000), (16000, 8000), (8000, 8000)])
def test_prepare_keeps_length_level_and_time(from_rate, to_rate):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    result = prepare((tone(from_rate) * 32768).astype(np.int16), from_rate, to_rate)
    assert (result.dtype, len(result)) == (np.float32, to_rate)
    np.testing.assert_allclose(result[50:-50], tone(to_rate)[50:-50], atol=0.002)
    assert len(prepare(np.zeros(0, np.int16), from_rate, to_rate)) == 0
