# Samples the training, validation and test rows, or takes them from tables.
# The other stages inherit this rule: a job computes one batch of the stage's tasks.
rule design:
    input:
        lambda job: session.plan(job.name).batch_inputs(job.stage, job.batch),
    output:
        touch("results/.cache/{stage}/{name}.{batch}.done"),
    log:
        "results/.cache/logs/{name}.{stage}.{batch}.log",
    params:
        manifest=lambda job: session.plan(job.name).manifest,
    wildcard_constraints:
        stage="design",
        batch="[0-9a-f]+",
    shell:
        "{PYTHON:q} {SCRIPTS:q}/job.py {params.manifest:q} {log:q} {wildcards.batch}"
