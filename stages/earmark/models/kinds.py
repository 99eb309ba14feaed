"""The table of model kinds."""

from earmark.models.base import Model
from earmark.models.networks.cnn import Cnn
from earmark.models.networks.cnn_lstm import CnnLstm
from earmark.models.networks.mlp import Mlp
from earmark.models.networks.resnet import Resnet
from earmark.models.networks.small_cnn import SmallCnn
from earmark.models.ridge import Ridge
from earmark.models.svm import Svm

MODELS: dict[str, type[Model]] = {
    "ridge": Ridge,
    "svm": Svm,
    "mlp": Mlp,
    "cnn": Cnn,
    "small_cnn": SmallCnn,
    "cnn_lstm": CnnLstm,
    "resnet": Resnet,
}
