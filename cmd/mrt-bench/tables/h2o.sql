-- Writes tables in the shape of the db-benchmark's (by default 10 million rows, K = 100, no gaps, unsorted) into the current folder.
create macro measure(i, salt) as (draw(i, salt, 100000001) / 1e6)::double;
-- Query g6 groups by id4 and id5, and one row has no standard deviation. So a small table has fewer of them, and about 100 rows in a group.
create macro side() as least(100, floor(sqrt(scaled(10000000) / 100)))::bigint;

copy (
  select printf('id%03d', 1 + draw(i, 1, 100)) id1, printf('id%03d', 1 + draw(i, 2, 100)) id2,
    printf('id%010d', 1 + draw(i, 3, scaled(100000))) id3,
    1 + draw(i, 4, side()) id4, 1 + draw(i, 5, side()) id5, 1 + draw(i, 6, scaled(100000)) id6,
    1 + draw(i, 7, 5) v1, 1 + draw(i, 8, 15) v2, measure(i, 9) v3
  from range(scaled(10000000)) t(i)
) to 'groups.csv';

-- Each side of a join has n keys of 1.1 n, and they share 0.9 n. A key's place is scattered by a multiplier that has no factor in common with 1.1 n.
create macro scatter(place, n) as 1 + place * 7368787 % (n * 11 // 10);
create macro left_key(place, n) as scatter(place, n);
create macro right_key(place, n) as scatter(place + n // 10, n);

copy (
  select id1, id2, id3, 'id' || id1 id4, 'id' || id2 id5, 'id' || id3 id6, v1
  from (
    select left_key(draw(i, 11, 10), 10) id1, left_key(draw(i, 12, scaled(10000)), scaled(10000)) id2, left_key(i, scaled(10000000)) id3, measure(i, 13) v1
    from range(scaled(10000000)) t(i) order by draw(i, 14, 1000000000000), i)
) to 'x.csv';

copy (
  select id1, id2, 'id' || id1 id4, 'id' || id2 id5, v2
  from (
    select right_key(draw(i, 21, 10), 10) id1, right_key(i, scaled(10000)) id2, measure(i, 22) v2
    from range(scaled(10000)) t(i) order by draw(i, 23, 1000000000000), i)
) to 'medium.csv';

copy (
  select id1, id2, id3, 'id' || id1 id4, 'id' || id2 id5, 'id' || id3 id6, v2
  from (
    select right_key(draw(i, 31, 10), 10) id1, right_key(draw(i, 32, scaled(10000)), scaled(10000)) id2, right_key(i, scaled(10000000)) id3, measure(i, 33) v2
    from range(scaled(10000000)) t(i) order by draw(i, 34, 1000000000000), i)
) to 'big.csv';
