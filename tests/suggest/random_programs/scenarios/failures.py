"""Calls that fail. Those before and after them must run, or not, as they did."""

from random_programs.scenario import Scenario

# `$risky` is a call that fails for some values of `k`, and else writes `u[k]`.
AROUND_A_FAILURE = [
    "int k = n;\nb = put(eid, 1, 60);\ns = $risky;",
    "int k = n;\ns = $risky;\nb = put(eid, 1, 60);",
    "int k = n;\nu[k] = 33;\nfresh(eid, &a);\ns = $risky;\nadd(eid, &b, u[k], a);",
    "int k = n;\nif (fresh(eid, &a) != SGX_SUCCESS) $leave\nif ((s = $risky)) $leave\n$call",
    "for (int k = 0; k <= n; k++) $risky;",
    "for (int k = 0; k <= n; k++) s = $risky;",
    "for (int k = 0; k <= n; k++)\nif ($risky != SGX_SUCCESS) { note(k); break; }",
    "for (int k = 0; k <= n; k++)\nif ($risky != SGX_SUCCESS) c++;",
]
# The first is never a getter: a cache may answer until a call finds the enclave gone.
CALLS_IN_VAIN = [
    "s = put($id, 1, n);\nb = fresh($id, &a);",
    "fresh($id, &a);\nadd($id, &b, a, 1);\nc = b + 1;",
    "s = fresh($id, &a);\nif (a < 3) c = add($id, &b, a, 1);",
    "bump($id, &a);\nfill($id, v, 2);",
    "for (int i = 0; i < n; i++) s = add($id, &v[i], i, 1);",
    "for (int i = 0; i < n; i++)\nif (put($id, i, 1) != SGX_SUCCESS) c++;",
]

SCENARIOS = [
    # A bridge refuses a size that is no multiple of the element's.
    Scenario(
        "refused-size",
        body="size_t sizes[6] = {4, 8, 7, 12, 5, 4};\n$calls",
        choose={"calls": AROUND_A_FAILURE, "risky": ["sum_bytes(eid, &u[k], v, sizes[k])"]},
    ),
    Scenario(
        "bundle-fails-midway",
        needs=("bundles",),
        calls="[bundle] void @charge(int amount);",
        bundles="bundle int @share(int sum, int parts) { @charge(sum); return sum / parts; };",
        callee="void @charge(int amount) { record(amount); }",
        body="int parts[6] = {2, 1, 0, 5, 0, 3};\n$calls",
        choose={"calls": AROUND_A_FAILURE, "risky": ["@share(eid, &u[k], 90, parts[k])"]},
    ),
    Scenario(
        "wrong-enclave-id",
        needs=("host",),
        body="sgx_enclave_id_t id = n > 1 ? eid + 1000 : eid;\n$calls",
        choose={"id": ["id"], "calls": CALLS_IN_VAIN},
    ),
    Scenario(
        "changing-enclave-id",
        needs=("host",),
        caller="static void @move(sgx_enclave_id_t *id, sgx_enclave_id_t to) { *id = to; }",
        body="""
            sgx_enclave_id_t other = $other, id = eid, ids[2] = {eid, other};
            $calls
            note(0);
            get(other, &c, 1);""",
        choose={
            "other": ["eid + 1000", "start_enclave()"],
            "calls": [
                "s = put(eid, 1, 50);\nb = put(other, 1, 60);",
                "s = put(id, 1, 50);\nid = other;\nb = put(id, 1, 60);",
                "s = put(id, 1, 50);\n@move(&id, other);\nb = put(id, 1, 60);",
                "for (int i = 0; i < 2; i++) s = put(ids[i], 1, 50 + i);",
            ],
        },
    ),
    Scenario(
        "lost-enclave",
        needs=("host",),
        ends_enclave=True,
        body="""
            report();
            put(eid, 2, n);
            if (n > 0) bundlegen_sim_lose_enclave(eid);
            $calls""",
        choose={"id": ["eid"], "calls": CALLS_IN_VAIN},
    ),
]
