"""The files in deploy, each judged by the tool that it is for."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import engines
import kubernetes_validate
import pytest
import yaml
from serving import import_small_files, serving

DEPLOY = engines.ROOT / "deploy"
CACHE = engines.JARS.parent


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / name).read_text()))


def test_systemd_accepts_the_unit(lakecomb, tmp_path):
    def complaints(unit):
        (tmp_path / "lakecomb.service").write_text(unit.replace("/usr/local/bin/lakecomb", str(lakecomb.binary)))
        done = subprocess.run(["systemd-analyze", "verify", tmp_path / "lakecomb.service"], capture_output=True, text=True)
        return done.returncode, [line for line in done.stderr.splitlines() if "lakecomb.service" in line]

    unit = (DEPLOY / "lakecomb.service").read_text()
    assert complaints(unit) == (0, [])
    assert complaints(unit.replace("MemoryMax", "MemoryMost"))[1]


@pytest.mark.parametrize("name", ["cronjob.yaml", "deployment.yaml"])
def test_the_manifests_follow_the_schema_of_kubernetes(name):
    for document in documents(name):
        kubernetes_validate.validate(document, "1.34", strict=True)
        with pytest.raises(kubernetes_validate.ValidationError):
            kubernetes_validate.validate(document | {"speck": {}}, "1.34", strict=True)


def test_the_deployments_arguments_and_policy_are_accepted(lakecomb, tmp_path, monkeypatch):
    config, deployment, _ = documents("deployment.yaml")
    (policy := tmp_path / "policy.yaml").write_text(config["data"]["policy.yaml"])
    import_small_files(lakecomb, tmp_path, tmp_path / "warehouse" / "t", "--format", "hudi")
    here = {"s3://lake/warehouse": tmp_path / "warehouse", "/etc/lakecomb/policy.yaml": policy, ":8040": "127.0.0.1:0"}
    command, *args = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    with (tmp_path / "log").open("w") as log, serving(lakecomb, *(here.get(arg, arg) for arg in args), log=log) as service:
        assert command == "serve" and service.await_runs(1)[0]["outcome"] == "committed"
    assert json.loads((tmp_path / "log").read_text().splitlines()[0])["msg"] == "optimize"


def test_airflow_runs_the_example(lakecomb, tmp_path):
    import_small_files(lakecomb, tmp_path, table := tmp_path / "ware house" / "t")
    (policy := tmp_path / "policy.yaml").write_text("tables: [{match: t, by: x}]")
    (tmp_path / "dags").mkdir()
    shutil.copy(DEPLOY / "airflow_dag.py", tmp_path / "dags")
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_VAR_LAKECOMB_WAREHOUSE": str(table.parent),
        "AIRFLOW_VAR_LAKECOMB_POLICY": str(policy),
        "PATH": f"{lakecomb.binary.parent}{os.pathsep}{os.environ['PATH']}",
    }

    def airflow(*args):
        command = [CACHE / "venv-airflow" / "bin" / "airflow", *args]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600)
        return done.returncode, done.stdout

    assert airflow("db", "migrate")[0] == 0
    status, output = airflow("dags", "test", "lakecomb")
    assert status == 0 and lakecomb("inspect", table)["files"] == 1, output
    (table / "snapshot" / "snapshot-2").write_text("damaged")
    status, output = airflow("dags", "test", "lakecomb")
    assert status != 0 and "t: unreadable" in output


def promtool(*args, text=None):
    done = subprocess.run([CACHE / "prometheus/usr/bin/promtool", *args], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def series(metrics, growing):
    """Two days of scrapes that all give the same, but for some series that grow fast."""
    samples = [line.rpartition(" ") for line in metrics.splitlines() if line.startswith(("lakecomb_", "process_", "up"))]
    return [
        {
            "series": (name[:-1] + "," if name.endswith("}") else name + "{") + 'job="lakecomb"}',
            "values": f"{float(value):f}+{10**6 * bool(re.search(growing, name))}x576",
        }
        for name, _, value in samples
    ]


def check_queries(folder, inputs, answers):
    """Has promtool evaluate the rules for two days, and then each query. An answer is the labels of its samples."""
    cases = [
        {"expr": f"({query}) * 0", "eval_time": "47h", "exp_samples": [{"labels": labels, "value": 0} for labels in answer]}
        for query, answer in answers.items()
    ]
    test = {"interval": "5m", "input_series": inputs, "promql_expr_test": cases}
    suite = {"rule_files": [str(DEPLOY / "alerts.yaml")], "evaluation_interval": "5m", "tests": [test]}
    (folder / "test.yaml").write_text(json.dumps(suite))
    promtool("test", "rules", folder / "test.yaml")


def test_the_alerts_and_the_dashboard_against_real_metrics(lakecomb, shared_tables, tmp_path):
    warehouse, policy = tmp_path / "warehouse", tmp_path / "policy.yaml"
    import_small_files(lakecomb, tmp_path, warehouse / "plain")
    lakecomb("demo", warehouse / "keyed", "--primary-key")
    zipfile.ZipFile(shared_tables / "hudi" / "mor_v8_trips_8i3u1d.zip").extractall(tmp_path / "unpacked")
    (tmp_path / "unpacked" / "v8_trips_8i3u1d").rename(warehouse / "logs")
    policy.write_text("")
    with serving(lakecomb, warehouse, "--config", policy) as service:
        service.await_runs(1)
        service.until(lambda: all(table.get("last_success") for table in service.tables().values()))
        healthy = service.fetch("/metrics")

        policy.write_text("tables: [{match: typo, skip: true}]")
        service.reload()
        service.await_metric('unmatched_rules{protects="true"} 1')
        policy.write_text("tabels: []")
        service.reload()
        service.await_metric("reload_failed 1")
        (warehouse / "plain" / "snapshot" / "snapshot-3").write_text("damaged")
        service.until(lambda: service.tables()["plain"]["failures"] >= 3)
        troubled = service.fetch("/metrics")
        warehouse.rename(tmp_path / "away")
        service.await_metric("listing_failed 1")
        unlisted = service.fetch("/metrics")

    promtool("check", "metrics", text="".join(line for line in healthy.splitlines(keepends=True) if "lakecomb_" in line))
    panels = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
    has_data = {f"count({target['expr'].replace('$table', '.*')})": ["{}"] for panel in panels for target in panel["targets"]}
    firing = 'count by (alertname) (ALERTS{alertstate="firing"%s})'
    check_queries(tmp_path, series(healthy + "up 1", "rounds_total"), has_data | {firing % "": []})

    alerts = {rule["alert"]: f'{{alertname="{rule["alert"]}"}}' for rule in documents("alerts.yaml")[0]["groups"][0]["rules"]}
    unlisted_alert = alerts.pop("LakecombCannotListTables")
    check_queries(tmp_path, series(troubled + "up 0", "age_seconds|sorted_runs|log_bytes"), {firing % "": alerts.values()})
    check_queries(tmp_path, series(unlisted, "rounds_total"), {firing % ', alertname=~".*List.*"': [unlisted_alert]})
