from .brightness import brightness_band as brightness_band
from .filters import equalize as equalize
from .filters import gaussian_smooth as gaussian_smooth
from .fuzzy import fuzzy_enhance as fuzzy_enhance
from .hair import close_hair as close_hair
from .hair import find_hair as find_hair
from .hair import interpolate_hair as interpolate_hair
from .hair import remove_hair as remove_hair
