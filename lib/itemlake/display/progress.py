"""The sentences and charts of progress. Its parts have a file each."""

from itemlake.display import cost, factors, growth, life, training
from itemlake.display.declarations import Chart, Sentences

SENTENCES = (
    Sentences("capability_index", growth.say_index, place=1, topic="leaders"),
    Sentences("index_trend", growth.say_index_trend, place=2, topic="leaders"),
    Sentences("benchmark_life", life.say_life, place=61, topic="room"),
    Sentences("cost_frontier", cost.say_cost, place=63, topic="cost"),
    Sentences("time_horizons", growth.say_horizons, place=64, topic="progress"),
    Sentences("horizon_trend", growth.say_doubling, place=65, topic="progress"),
    Sentences("ability_factors", factors.say_factors, place=66, topic="progress"),
    Sentences("ability_effects", factors.say_effects, place=67, topic="progress"),
    Sentences("ability_held_out", factors.say_held_out, place=68, topic="progress"),
    Sentences("feature_effects", factors.say_features, place=69, topic="progress"),
    Sentences("training_signal", training.say_signal, place=71, topic="progress"),
    Sentences("run_differences", training.say_differences, place=72, topic="progress"),
)
CHARTS = (
    Chart("capability", "Capability index", growth.plot_index, tables=("capability_index",), place=1, topic="leaders"),
    Chart(
        "hardest",
        "The hardest benchmarks",
        growth.plot_difficulties,
        tables=("index_benchmarks", "capability_index"),
        place=2,
        topic="leaders",
        height=4.2,
    ),
    Chart("life", "Room left", life.plot_life, tables=("benchmark_life", "benchmark_history"), place=31, topic="room"),
    Chart(
        "forecasts",
        "Earlier forecasts",
        life.plot_backtests,
        tables=("life_backtests",),
        place=32,
        topic="room",
        height=1.8,
    ),
    Chart("cost", "Score against cost", cost.plot_frontier, tables=("cost_frontier",), place=33, topic="cost"),
    Chart("horizons", "Time horizons", growth.plot_horizons, tables=("time_horizons",), place=34, topic="progress"),
    Chart(
        "effects",
        "What each choice is worth",
        factors.plot_effects,
        tables=("ability_effects",),
        place=35,
        topic="progress",
    ),
    Chart(
        "signal",
        "Signal in training",
        training.plot_signal,
        tables=("training_signal",),
        place=36,
        topic="progress",
        height=4.2,
    ),
    Chart(
        "training",
        "Ability by step",
        training.plot_abilities,
        tables=("training_abilities",),
        place=37,
        topic="progress",
    ),
)
