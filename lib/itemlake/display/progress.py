"""The sentences and charts of progress. Its parts have a file each."""

from itemlake.display import cost, factors, growth, life, training
from itemlake.display.declarations import Chart, Sentences

SENTENCES = (
    Sentences("capability_index", growth.say_index, place=1),
    Sentences("index_trend", growth.say_index_trend, place=2),
    Sentences("benchmark_life", life.say_life, place=61),
    Sentences("cost_frontier", cost.say_cost, place=63),
    Sentences("time_horizons", growth.say_horizons, place=64),
    Sentences("horizon_trend", growth.say_doubling, place=65),
    Sentences("ability_factors", factors.say_factors, place=66),
    Sentences("ability_effects", factors.say_effects, place=67),
    Sentences("ability_held_out", factors.say_held_out, place=68),
    Sentences("feature_effects", factors.say_features, place=69),
    Sentences("training_signal", training.say_signal, place=71),
    Sentences("run_differences", training.say_differences, place=72),
)
CHARTS = (
    Chart("capability", "Capability index", growth.draw_index, tables=("capability_index",), place=1),
    Chart(
        "hardest",
        "The hardest benchmarks",
        growth.draw_difficulties,
        tables=("index_benchmarks", "capability_index"),
        place=2,
        height=4.2,
    ),
    Chart("life", "Room left", life.draw_life, tables=("benchmark_life", "benchmark_history"), place=31),
    Chart("forecasts", "Earlier forecasts", life.draw_backtests, tables=("life_backtests",), place=32, height=1.8),
    Chart("cost", "Score against cost", cost.draw_frontier, tables=("cost_frontier",), place=33),
    Chart("horizons", "Time horizons", growth.draw_horizons, tables=("time_horizons",), place=34),
    Chart("effects", "What each choice is worth", factors.draw_effects, tables=("ability_effects",), place=35),
    Chart("signal", "Signal in training", training.draw_signal, tables=("training_signal",), place=36, height=4.2),
    Chart("training", "Ability by step", training.draw_abilities, tables=("training_abilities",), place=37),
)
