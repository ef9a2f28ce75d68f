package main

import (
	"fmt"
	"path"
	"strings"
)

var tpchColumns = map[string]string{
	"region":   "r_regionkey integer; r_name varchar; r_comment varchar",
	"nation":   "n_nationkey integer; n_name varchar; n_regionkey integer; n_comment varchar",
	"supplier": "s_suppkey bigint; s_name varchar; s_address varchar; s_nationkey integer; s_phone varchar; s_acctbal decimal(15,2); s_comment varchar",
	"customer": `c_custkey bigint; c_name varchar; c_address varchar; c_nationkey integer; c_phone varchar; c_acctbal decimal(15,2);
		c_mktsegment varchar; c_comment varchar`,
	"part": `p_partkey bigint; p_name varchar; p_mfgr varchar; p_brand varchar; p_type varchar; p_size integer; p_container varchar;
		p_retailprice decimal(15,2); p_comment varchar`,
	"partsupp": "ps_partkey bigint; ps_suppkey bigint; ps_availqty integer; ps_supplycost decimal(15,2); ps_comment varchar",
	"orders": `o_orderkey bigint; o_custkey bigint; o_orderstatus varchar; o_totalprice decimal(15,2); o_orderdate date;
		o_orderpriority varchar; o_clerk varchar; o_shippriority integer; o_comment varchar`,
	"lineitem": `l_orderkey bigint; l_partkey bigint; l_suppkey bigint; l_linenumber integer; l_quantity decimal(15,2);
		l_extendedprice decimal(15,2); l_discount decimal(15,2); l_tax decimal(15,2); l_returnflag varchar; l_linestatus varchar;
		l_shipdate date; l_commitdate date; l_receiptdate date; l_shipinstruct varchar; l_shipmode varchar; l_comment varchar`,
}

var h2oColumns = map[string]string{
	"groups": "id1 varchar; id2 varchar; id3 varchar; id4 integer; id5 integer; id6 integer; v1 integer; v2 integer; v3 double",
	"x":      "id1 integer; id2 integer; id3 integer; id4 varchar; id5 varchar; id6 varchar; v1 double",
	"big":    "id1 integer; id2 integer; id3 integer; id4 varchar; id5 varchar; id6 varchar; v2 double",
}

func tableName(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// readTable returns the SQL that reads a table's file. It gives the types, so DuckDB spends nothing on guessing them.
func readTable(file string) string {
	switch path.Ext(file) {
	case ".tbl":
		return readText(file, "delim = '|', header = false", tpchColumns[tableName(file)])
	case ".csv":
		return readText(file, "header = true", h2oColumns[tableName(file)])
	}
	return "'" + file + "'"
}

func readText(file, dialect, columns string) string {
	var typed []string
	for column := range strings.SplitSeq(columns, ";") {
		name, sqlType, _ := strings.Cut(strings.TrimSpace(column), " ")
		typed = append(typed, fmt.Sprintf("%s: '%s'", name, sqlType))
	}
	return fmt.Sprintf("read_csv('%s', %s, auto_detect = false, columns = {%s})", file, dialect, strings.Join(typed, ", "))
}
