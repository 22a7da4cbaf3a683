"""Loops that look as if they count up by one and make independent calls."""

from random_programs.scenario import Scenario

SCENARIOS = [
    # In each, the rounds that C makes differ from the bound less the start.
    Scenario(
        "converted-bounds",
        body="for ($counting; i++) $round",
        choose={
            "counting": [
                "int i = -2; i < (unsigned)n",
                "int i = n - 3; i < sizeof(int)",
                "unsigned i = n - 3; i < 2",
                "unsigned char i = 254 + n; i < 6",
                "signed char i = 250; i < n",
                "short i = 65534; i <= n",
                "int i = 0; i < n + 0.5",
                "int i = 0; i <= n - 1.5",
                "unsigned char i = 253; i != n",
                "unsigned i = -2; i != n",
                "long i = -1; i < (size_t)n",
            ],
            "round": ["put(eid, (int)(i % 8), n);", "put(eid, 1, n);", "bump(eid, &a);"],
        },
    ),
    Scenario(
        "index-types",
        body="""
            $integer i = $start;
            $loop
            note(i);""",
        choose={
            "start": ["0", "1", "n", "3"],
            "bound": ["i < n", "i <= n", "n > i", "i < 7", "i + 1 < n", "i != 6", "i < n / 2"],
            "step": ["i++", "++i", "i += 1", "i = i + 1"],
            "round": [
                "put(eid, v[i], i);",
                "add(eid, &u[i], v[i], n);",
                "bump(eid, v + i);",
                "s = get(eid, &u[i], i);",
                "u[i] = w_add(v[i], 1);",
            ],
            "loop": [
                "for (; $bound; $step) $round",
                "for (i = 0; $bound; $step) $round",
                "while ($bound) {\n$round\n$step;\n}",
                "while ($bound) {\n$step;\n$round\n}",
                "do {\n$round\n$step;\n} while ($bound);",
            ],
        },
    ),
    Scenario(
        "rounds-that-depend",
        body="int limit = n, *r = &limit;\nfor (int i = 0; $bound; i++) {\n$round\n}\nnote(limit);",
        choose={
            "bound": ["i < limit && i < 6", "i < (limit & 7) - 1", "i < (v[0] & 3) + 2"],
            "round": [
                "add(eid, &v[i + 1], v[i], 1);",
                "add(eid, &v[i], q[i + 1], q[0]);",
                "add(eid, &v[i], v[1] + 1, i);",
                "get(eid, r, i);",
                "bump(eid, &limit);",
                "shift(eid, v + i + 1, v + i, 1);",
                "put(eid, i, a);\na += i;",
                "put(eid, i, limit--);",
                "put(eid, i++, n);",
                "int x = 0;\nfresh(eid, &x);\nb += x;",
            ],
        },
    ),
    Scenario(
        "leaving-a-loop",
        body="""
            int i;
            for (i = 0; i < 6; i++) {
                $before
                s = add(eid, &u[i], v[i], n);
                $after
            }
            note(i);""",
        choose={
            "before": ["", "", "if (i == n) break;", "if (v[i] & 1) continue;"],
            "after": [
                "if (s != SGX_SUCCESS) break;",
                "if (s == SGX_SUCCESS) break;",
                "if (u[i] & 1) break;",
                "if (s != SGX_SUCCESS || i == n) $leave",
                "if (i == n) i++;",
            ],
        },
    ),
    Scenario(
        "loop-shapes",
        body="struct pair items[4] = {{1, 2}, {3, n}, {5, 6}, {n, 8}};\n$loop\nnote(items[2].y);",
        choose={
            "loop": [
                "for (int i = n; i > 0; i--) put(eid, i, v[i]);",
                "for (int i = 0; i < n; i += 2) put(eid, i, v[i]);",
                "for (int i = 0; i < n; i++) put(eid, v[5 - i], v[i / 2]);",
                "for (int *r = v; r < v + n; r++) bump(eid, r);",
                "for (int i = 0; i < 4; i++) add(eid, &items[i].y, items[i].x, items[i].y);",
                "for (int i = 0; i < 3; i++) sum(eid, &u[i], v + 2 * i, i);",
                "for (int i = 0, j = 3; i < n; i++, j++) put(eid, i, j);",
                "for (int j = 0; j < 3; j++)\nfor (int i = j; i < n; i++) put(eid, i, j);",
                "if (n > 2)\nfor (int i = 0; i < n; i++) put(eid, i, 1);\nelse a++;",
                "int *r = n ? v : NULL;\nfor (int i = 0; i < n; i++) put(eid, *r, r[i]);",
                "for (int i = 0; i < n; i++) put(eid, i, 60 / n);",
                "for (int i = a++ & 1; i < n; i++) put(eid, i, 2);",
                "for (int i = 0; i < w_fresh() % 4 && i < 5; i++) put(eid, i, 2);",
                "for (int i = 0; i < 600 + n; i++) put(eid, i, i);",
            ]
        },
    ),
]
