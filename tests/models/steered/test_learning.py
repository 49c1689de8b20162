import numpy as np
import pytest
import torch
from torch.nn.functional import softplus

from generator.analysis.directions import attribute_limits
from generator.corpus.augmentation import bars_from_onsets, with_random_context
from generator.models.recipe import Task
from generator.models.steered.layout import Config, MetreEncoding
from generator.models.steered.losses import Critic, SteeredLosses
from generator.models.steered.network import SteeredVAE
from generator.models.torch_network import one_thread
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.bar import METRES, REST, tick_count, transpose
from generator.music.context import Contexts, Requests
from generator.music.metre import Metre

NARROW = Config(tick=8, beat=16, note=16, bar=16)


def scale_runs(metre, size):
    random, shape = np.random.default_rng(0), (size, tick_count(metre))
    degrees = 4 + random.integers(-1, 2, shape).cumsum(-1).clip(-4, 4)
    pitches = np.array([60, 62, 64, 65, 67, 69, 71, 72, 74])[degrees]
    struck = random.random(shape) < np.resize([1, 0.1, 0.5], shape[1])
    return Requests.from_ticks(
        bars_from_onsets(struck, pitches, np.zeros(shape, bool)), metre, np.zeros(size, int)
    )


def test_the_policy_gradient_alone_lowers_the_cost():
    """Nothing else is descended, so with the gradient's sign flipped the cost would rise."""
    bars = scale_runs(Metre(3, 8), 200)
    limits = attribute_limits(bars, DEFAULT_CONTROLS)
    task = Task({bars.metre: bars}, DEFAULT_CONTROLS, {bars.metre: limits}, 100, False)
    with torch.random.fork_rng(devices=[]), one_thread():
        torch.manual_seed(0)
        steering = SteeredLosses(SteeredVAE(NARROW), task)
        optimiser = torch.optim.Adam(steering.parameters(), 5e-3)

        def losses(seed):
            noise = torch.Generator().manual_seed(seed)
            return steering.losses(99, np.random.default_rng(seed), noise)

        before = losses(1000)
        for step in range(30):
            now = losses(step)
            optimiser.zero_grad()
            now["policy"].backward()
            optimiser.step()
        after = losses(1000)
    assert after["cost"] < 0.85 * before["cost"]


def test_the_critic_learns_to_tell_steps_from_leaps_in_any_key():
    real = scale_runs(Metre(6, 8), 200)
    leaps = np.random.default_rng(1).integers(55, 80, real.ticks.shape)
    fake = real._replace(ticks=np.where(real.ticks >= 0, leaps, real.ticks))
    with torch.random.fork_rng(devices=[]), one_thread():
        torch.manual_seed(0)
        critic, features = Critic(), MetreEncoding()(torch.tensor([METRES.index(real.metre)]), 12)
        optimiser = torch.optim.Adam(critic.parameters(), 5e-3)
        for _ in range(30):
            odds = [critic(bars.take(slice(150)), features) for bars in (real, fake)]
            optimiser.zero_grad()
            (softplus(-odds[0]) + softplus(odds[1])).mean().backward()
            optimiser.step()
    assert (critic(real, features) > critic(fake, features))[150:].float().mean() > 0.9
    higher = Requests.from_ticks(transpose(real.ticks, 3), real.metre, 3)
    assert torch.equal(critic(higher, features), critic(real, features))


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_padding_a_bar_to_the_widest_metre_changes_nothing(metre):
    placed = with_random_context(scale_runs(metre, 6), np.random.default_rng(0))

    def context(width):
        rows = np.pad(np.column_stack(placed.context), ((0, 0), (0, width - tick_count(metre))))
        return Contexts.from_rows(torch.tensor(rows))

    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network, bars = SteeredVAE(NARROW), torch.tensor(placed.ticks)
        for weight in network.ear.parameters():
            weight.normal_(std=0.3)
        given = torch.full((6,), METRES.index(metre)), context(width := bars.shape[1])
        latents = network.encode_tensors(bars, *given)
        padded = network.encode_tensors(
            torch.cat([bars, torch.full((6, 48 - width), REST)], 1), *given
        )
        assert torch.allclose(padded[:, : latents.shape[1]], latents, atol=1e-5)
        decoded = network.decode_tensors(padded, given[0], context(48))
        assert torch.equal(decoded[:, :width], network.decode_tensors(latents, *given))
        assert (decoded[:, width:] == REST).all()
