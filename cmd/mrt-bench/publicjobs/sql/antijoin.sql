select id1, count(distinct id6)
from "groups"
anti join (select id3 from "groups" where v1 = 5 and v2 = 15) best using (id3)
group by all
