"""scikit-learn and SciPy on Tarry's arrays. Its target sets SCIPY_ARRAY_API."""

import numpy as np
import pytest
import scipy.fft
import sklearn
import tarry as ta
from matrices import draw
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

pytestmark = pytest.mark.usefixtures("each_device")
X = draw((200, 12)) * np.arange(1, 13)
LABELS = np.digitize(X[:, :3].sum(1), [-2, 2])


@pytest.mark.parametrize(
    "model, y, method",
    [
        (PCA(4, svd_solver="full"), LABELS, "transform"),
        (PCA(4, svd_solver="covariance_eigh"), LABELS, "transform"),
        (Ridge(solver="svd"), X[:, 0] - X[:, 5] ** 2, "predict"),
        (LinearDiscriminantAnalysis(), LABELS, "predict_proba"),
    ],
)
def test_an_estimator_agrees_with_numpy(model, y, method):
    wanted = getattr(sklearn.clone(model).fit(X, y), method)(X)
    with sklearn.config_context(array_api_dispatch=True):
        x = ta.asarray(X)
        ours = getattr(sklearn.clone(model).fit(x, ta.asarray(y)), method)(x)
    assert isinstance(ours, ta.Array)
    np.testing.assert_allclose(ours, wanted, atol=1e-9)


@pytest.mark.parametrize("name", ["fft", "irfft", "rfftn", "ifftn", "hfft", "fftshift"])
def test_scipys_transforms_agree_with_numpy(name):
    ours = getattr(scipy.fft, name)(ta.asarray(X))
    assert isinstance(ours, ta.Array)
    np.testing.assert_allclose(ours, getattr(np.fft, name)(X), atol=1e-9)


def test_numpys_own_names_stay_in_tarry():
    x = ta.asarray(X)
    assert isinstance(np.fft.rfft(x, norm="ortho"), ta.Array)
    assert isinstance(np.linalg.solve(x[:12], x[0]), ta.Array)
