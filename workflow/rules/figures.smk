STUDY_FILES = [
    "results/{name}/report.html",
    "results/{name}/scores.csv",
    "results/{name}/timings.csv",
    "results/{name}/settings.yaml",
    directory("results/{name}/figures"),
]


# Readable results keep their names, so they cannot carry a hash. This empty file carries it for them.
rule stamp:
    localrule: True
    output:
        "results/{name}/.plan-{key}",
    shell:
        "rm -f results/{wildcards.name:q}/.plan-* && touch {output:q}"


# Gathers a study's scores, draws its figures and writes its report.
rule figures:
    input:
        lambda job: session.plan(job.name).publish_inputs(),
    output:
        STUDY_FILES,
    log:
        "results/.cache/logs/{name}.figures.log",
    params:
        manifest=lambda job: session.plan(job.name).manifest,
    wildcard_constraints:
        name=one_of(name for name, study in settings.studies.items() if not study.final_model),
    shell:
        "{PYTHON:q} {SCRIPTS:q}/job.py {params.manifest:q} {log:q}"


use rule figures as figures_and_model with:
    output:
        STUDY_FILES,
        "results/{name}/model.h5",
    wildcard_constraints:
        name=one_of(name for name, study in settings.studies.items() if study.final_model),


# Gathers figures from several studies in one report.
use rule figures as gather with:
    input:
        lambda job: session.gathered_inputs(job.name),
    output:
        "results/{name}/report.html",
        directory("results/{name}/figures"),
    wildcard_constraints:
        name=one_of(settings.reports),
