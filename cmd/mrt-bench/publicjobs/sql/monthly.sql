select shipped, arg_max(l_suppkey, revenue), max(revenue), count(*)
from (
  select date_trunc('month', l_shipdate)::date shipped, l_suppkey, sum(l_extendedprice * (1 - l_discount)) revenue
  from lineitem group by all)
group by all order by 1
