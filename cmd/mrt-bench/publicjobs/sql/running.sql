select o_custkey, o_orderkey, o_orderdate,
  sum(o_totalprice) over (partition by o_custkey order by o_orderdate, o_orderkey rows unbounded preceding)
from orders
