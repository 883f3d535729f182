from . import checks as checks
from .classification import auc as auc
from .classification import auc_gain as auc_gain
from .classification import exact_interval as exact_interval
from .classification import folds as folds
from .classification import share_quantiles as share_quantiles
from .ranking import Pairs as Pairs
from .ranking import concordance as concordance
