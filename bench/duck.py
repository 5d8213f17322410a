"""usage: duck.py GLOB COLUMNS OUTPUT [MEMORY]. Sorts Parquet files with DuckDB, and prints the time that the statement took."""

import json
import os
import sys
import time

import duckdb

if __name__ == "__main__":
    files, columns, output, *memory = sys.argv[1:]
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": f"{output}.spill"})
    db.execute("set enable_progress_bar = false")
    if memory:
        db.execute(f"set memory_limit = '{memory[0]}'")
    started = time.perf_counter()
    db.execute(f"copy (from '{files}' order by {columns}) to '{output}' (compression zstd, compression_level 1)")
    print(json.dumps({"seconds": time.perf_counter() - started, "bytes_written": os.path.getsize(output)}))
