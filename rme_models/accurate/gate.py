"""Whether a map follows our propagation model: a logistic regression on how the hypotheses fare.

Its three answers are `Calibrated`, `Shadowed`, and anything else, whose logit is 0. Their evidences
alone would not do, since every hypothesis is a little wrong, each in its own way.
"""

import numpy as np
from scipy.special import softmax

from rme_models.accurate import fitted
from rme_models.accurate.calibrated import NOISES, URBAN_SHAPE, Calibrated
from rme_models.accurate.hypothesis import Hypothesis, LocatingSamples
from rme_models.accurate.shadowed import Shadowed
from rme_models.physics.constants import Constants, Gate

BARRED = -1e3  # the logit of `Calibrated` where it is no rival
# The regression takes loud noise for other physics. Where that noise leaves the model's evidence
# within this gap of the free fit's, the model has this much more in its favour.
NOISY_GAP, NOISY_LOGIT = 0.6, 3.0


class Rivals:
    """Every hypothesis, on the same samples. A scene of larger squares has no `calibrated`."""

    def __init__(self, samples: LocatingSamples, constants: Constants) -> None:
        self._samples, self._constants = samples, constants
        self.calibrated = Calibrated(samples, constants) if samples.scene.cell_m == 1 else None
        self.shadowed = Shadowed(samples)

    def features(self) -> Gate:
        """The regression's inputs. Each is scaled to vary by about 1."""
        values, first = self._samples.values, self.calibrated or self.shadowed
        root = 5 * np.sqrt(len(values))
        modelled, shadowed = (one.transmitters.log_evidence for one in (first, self.shadowed))
        in_town, *others = fitted.log_evidences(self._samples)
        return Gate(
            constant=1.0,
            samples=root / 25,
            usual_grid=float(self._samples.scene.shape == URBAN_SHAPE),
            large_squares=float(self.calibrated is None),
            calibrated=modelled / root if self.calibrated else 0.0,
            shadowed=shadowed / root,
            in_town=in_town / root,
            in_the_open=max(others) / root,
            lead=np.sign(modelled - shadowed) * (np.sqrt(abs(modelled - shadowed) + 4) - 2),
            mean_level=5 * values.mean(),
            power_offset=20 * abs(self._errors(self.shadowed).mean()),
            typical_error=np.log(np.median(np.abs(self._errors(first))) + 0.003),
        )

    def classify(self) -> tuple[float, dict[Hypothesis, float]]:
        """The probability that `Calibrated` or `Shadowed` holds, and each one's share of that."""
        slopes = np.array([self._constants.calibrated_gate, self._constants.shadowed_gate])
        logits = slopes @ (features := self.features())
        if not self.calibrated:
            logits[0] = BARRED
        elif self.calibrated.noise == NOISES[-1]:
            logits += NOISY_LOGIT * (features.in_town - features.calibrated < NOISY_GAP)
        shares = zip((self.calibrated, self.shadowed), softmax(logits).tolist(), strict=True)
        return float(1 - softmax([*logits, 0])[2]), {one: share for one, share in shares if one}

    def _errors(self, hypothesis: Hypothesis) -> np.ndarray:
        """The samples, less the field of the hypothesis's likeliest transmitter."""
        likeliest = hypothesis.transmitters.places[[hypothesis.transmitters.probs.argmax()]]
        return self._samples.values - self._samples.levels_from(likeliest)[:, 0]
