# Fits a surrogate for each fidelity and output.
use rule design as surrogates with:
    wildcard_constraints:
        stage="surrogates",


# Stage one: calibrates the discrepancy between the fidelities against the high-fidelity runs.
use rule design as correction with:
    wildcard_constraints:
        stage="correction",


# Stage two: calibrates each model against the measurements.
use rule design as posterior with:
    wildcard_constraints:
        stage="posterior",


use rule figures as calibration_report with:
    output:
        "results/{name}/report.html",
        "results/{name}/posterior.csv",
        "results/{name}/summary.csv",
        "results/{name}/comparison.csv",
        "results/{name}/settings.yaml",
        directory("results/{name}/figures"),
    wildcard_constraints:
        name=one_of(settings.calibrations),
