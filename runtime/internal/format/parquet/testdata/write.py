"""Writes one seeded table in many ways, as TABLE-WAY.parquet, and its rows as mrt should print them, as TABLE.jsonl."""
import datetime as dt, decimal, json, random, sys
import pyarrow as pa, pyarrow.parquet as pq

ROWS = int(sys.argv[1])
r = random.Random(1)
decimal.getcontext().prec = 50
EPOCH = dt.datetime(1970, 1, 1)

def integer(bits, signed):
    low = -(1 << bits - 1) if signed else 0
    high = low + (1 << bits) - 1
    return lambda: r.choice([low, high, 0, r.randint(low, high), r.randint(low, high)])

def fixed(digits, scale):
    return pa.decimal128(digits, scale), lambda: decimal.Decimal(r.randint(1 - 10**digits, 10**digits - 1) // 10**r.randrange(digits) + 1).scaleb(-scale)

def maybe(make, share=0.2): return lambda: None if r.random() < share else make()
def text(): return r.choice(["", "é\n\"", "shared prefix "]) + "x" * r.choice([0, 1, 9, 300]) + str(r.randrange(10**6))
def word(): return r.choice(["", "a", "bb", "ccc"])
def moment(step): return lambda: EPOCH + dt.timedelta(microseconds=r.randint(-10**15, 10**15) // step * step)
def some(make): return lambda: [make() for _ in range(r.choice([0, 1, 2, 3, 40] if r.random() < 0.1 else [0, 1, 2]))]

counter = iter(range(10**9))
point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
def a_point(): return {"x": maybe(integer(32, True))(), "tags": maybe(some(maybe(word)))()}

columns = {f"{'' if s else 'u'}int{b}": (getattr(pa, f"{'' if s else 'u'}int{b}")(), maybe(integer(b, s))) for b in (8, 16, 32, 64) for s in (True, False)}
columns |= {
    "serial": (pa.int64(), lambda: next(counter)),
    "dense": (pa.int32(), integer(32, True)),
    "few": (pa.int64(), lambda: r.randrange(5)),
    "rare_null": (pa.int64(), maybe(lambda: r.randrange(300), 0.002)),
    "all_null": (pa.string(), lambda: None),
    "flag": (pa.bool_(), maybe(lambda: r.random() < 0.5)),
    "float": (pa.float32(), maybe(lambda: r.randint(-999, 999) / 8)),
    "double": (pa.float64(), maybe(lambda: r.uniform(1, 1e9))),
    "text": (pa.string(), maybe(text)),
    "word": (pa.string(), maybe(word)),
    "blob": (pa.binary(), lambda: word().encode()),
    "code": (pa.binary(3), maybe(lambda: b"%03d" % r.randrange(1000))),
    "cents": fixed(9, 2), "price": fixed(18, 4), "wide": fixed(38, 10),
    "day": (pa.date32(), maybe(lambda: moment(1)().date())),
    "millis": (pa.timestamp("ms"), maybe(moment(1000))),
    "micros": (pa.timestamp("us"), maybe(moment(1))),
    "clock": (pa.time64("us"), maybe(lambda: moment(1)().time())),
    "list": (pa.list_(pa.int64()), maybe(some(maybe(integer(64, True))))),
    "matrix": (pa.list_(pa.list_(pa.string())), maybe(some(maybe(some(maybe(word)))))),
    "point": (point, maybe(a_point)),
    "points": (pa.list_(point), maybe(some(maybe(a_point)))),
    "places": (pa.map_(pa.string(), point), maybe(lambda: {k: maybe(a_point)() for k in r.sample("abc", r.randrange(4))})),
}
rows = [{name: make() for name, (_, make) in columns.items()} for _ in range(ROWS)]
table = pa.Table.from_pylist(rows, pa.schema([pa.field(name, t, nullable=name not in ("serial", "blob")) for name, (t, _) in columns.items()]))

def show(v):
    if isinstance(v, dict): return "{" + ",".join(show(k) + ":" + show(e) for k, e in v.items()) + "}"
    if isinstance(v, list): return "[" + ",".join(map(show, v)) + "]"
    if isinstance(v, decimal.Decimal): return f"{v:f}"
    if isinstance(v, float): return repr(v).removesuffix(".0")
    if isinstance(v, bytes): return show(v.decode())
    if isinstance(v, dt.datetime): return show(f"{v.date()}T{show(v.time())[1:-1]}Z")
    if isinstance(v, dt.time): return show(v.isoformat("microseconds").rstrip("0").rstrip("."))
    if isinstance(v, dt.date): return show(v.isoformat())
    return json.dumps(v, ensure_ascii=False)

with open("table.jsonl", "w", encoding="utf-8") as out:
    out.writelines(show(row) + "\n" for row in rows)

pq.write_table(table, "table-default.parquet")
leaves = [(c.path, c.physical_type) for c in pq.ParquetFile("table-default.parquet").schema]
def encoded(**by_type): return dict(use_dictionary=False, column_encoding={path: by_type[t] for path, t in leaves if t in by_type})
DELTA, SPLIT = "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"
ways = {
    "plain": dict(use_dictionary=False, compression="none"),
    "dictionary": dict(compression="zstd", write_page_checksum=True),
    "fallback": dict(dictionary_pagesize_limit=200, write_batch_size=20, data_page_size=100, compression="lz4"),
    "tiny": dict(data_page_size=64, write_batch_size=7, row_group_size=ROWS // 3 + 1, compression="snappy"),
    "delta": dict(encoded(INT32=DELTA, INT64=DELTA, BYTE_ARRAY="DELTA_LENGTH_BYTE_ARRAY", BOOLEAN="RLE"), store_decimal_as_integer=True, compression="gzip"),
    "prefix": dict(encoded(BYTE_ARRAY="DELTA_BYTE_ARRAY", FIXED_LEN_BYTE_ARRAY="DELTA_BYTE_ARRAY"), use_compliant_nested_type=False, compression="none"),
    "split": dict(encoded(INT32=SPLIT, INT64=SPLIT, FLOAT=SPLIT, DOUBLE=SPLIT, FIXED_LEN_BYTE_ARRAY=SPLIT), compression="brotli", compression_level=1),
    "int96": dict(use_deprecated_int96_timestamps=True, compression="none"),
    "delta-unpacked": dict(encoded(INT32=DELTA, INT64=DELTA, FLOAT=SPLIT, BYTE_ARRAY="DELTA_LENGTH_BYTE_ARRAY"), compression="none"),
}
for name, options in ways.items():
    for version in "12":
        pq.write_table(table, f"table-{name}-v{version}.parquet", data_page_version=version + ".0", **options)
