from itemlake.demo.simulation import REASONING as BENCHMARK

MARKUP = "</script><img src=x onerror='window.ran=1'>$x^$ {{7*7}}"
ODD_BENCHMARK = "../<b>a/b: 100%</b>"

__all__ = ["BENCHMARK", "MARKUP", "ODD_BENCHMARK"]
