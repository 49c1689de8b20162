"""Recording what the page plays, by handing it an offline audio context."""

from base64 import b64decode

import numpy as np

from generator.music.bar import tick_times

RATE = 44100
LEAD_IN = 0.05

# Rendering pauses often enough for the page's own timer to book the next notes.
OFFLINE_AUDIO = f"""
window.AudioContext = class extends OfflineAudioContext {{
  constructor() {{ super(1, {RATE} * 8, {RATE}); window.recorder = this; }}
  resume() {{}}
  async renderUntil(time) {{
    while (this.currentTime < time) {{
      const paused = this.suspend(Math.min(this.currentTime + 0.25, time + 0.003));
      if (this.rendered) super.resume(); else this.rendered = this.startRendering();
      await paused;
      await new Promise(resolve => setTimeout(resolve, 45));
    }}
  }}
  async finish(time) {{
    await this.renderUntil(time);
    super.resume();
    const samples = (await this.rendered).getChannelData(0).slice(0, time * {RATE});
    const reader = new FileReader();
    reader.readAsDataURL(new Blob([samples]));
    await new Promise(resolve => reader.onload = resolve);
    return reader.result.split(",")[1];
  }}
}};
"""


def start(visitor, button):
    visitor.await_sound()
    visitor.press(button)


def play_until(visitor, seconds):
    visitor.page.evaluate("time => recorder.renderUntil(time)", seconds)


def recording(visitor, seconds):
    encoded = visitor.page.evaluate("time => recorder.finish(time)", seconds)
    return np.frombuffer(b64decode(encoded), np.float32)


def schedule(bars, tempo):
    """When each note of consecutive bars should start, in seconds, with its pitch."""
    return [
        (LEAD_IN + float(4 * index + tick_times(bar.metre)[note.start]) * 60 / tempo, note.pitch)
        for index, bar in enumerate(bars)
        for note in bar.notes
    ]


def onsets_after_silence(audio):
    """The times at which sound begins after 20 ms without any."""
    loud = np.flatnonzero(np.abs(audio) > 0.1 * np.abs(audio).max())
    return loud[np.diff(loud, prepend=-RATE) > RATE * 0.02] / RATE


def spectrum(audio, time, length=0.08):
    """The level at each whole number of hertz."""
    part = audio[round(time * RATE) : round((time + length) * RATE)]
    return np.abs(np.fft.rfft(part * np.hanning(len(part)), RATE))


def pitch_at(audio, time):
    return round(69 + 12 * np.log2(spectrum(audio, time + 0.015).argmax() / 440))
