"""An Airflow 3 DAG that maintains a warehouse every hour.

Put lakecomb on the workers' PATH, and set the Airflow variables lakecomb_warehouse and lakecomb_policy.
"""

from datetime import UTC, datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("lakecomb", schedule="@hourly", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False, max_active_runs=1):
    BashOperator(
        task_id="maintain",
        # With exec, Airflow's SIGTERM reaches Lakecomb, which rolls back what it has not committed.
        bash_command='exec lakecomb maintain "$WAREHOUSE" --config "$POLICY"',
        env={"WAREHOUSE": "{{ var.value.lakecomb_warehouse }}", "POLICY": "{{ var.value.lakecomb_policy }}"},
        append_env=True,
        # A job lost to a writer, and the next pass does it.
        skip_on_exit_code=4,
    )
