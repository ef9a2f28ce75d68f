-- Writes tables with the sizes, keys and value ranges of TPC-H, by default at scale factor 1. They are not dbgen's rows, so the published answers do not apply.
create macro pick(i, salt, words) as words[1 + draw(i, salt, len(words))];
create macro word(i, salt) as pick(i, salt, ['special', 'requests', 'late', 'boxes', 'along', 'quiet', 'orders', 'under', 'ready', 'bills',
  'near', 'plain', 'crates', 'after', 'daily', 'notes', 'among', 'brisk', 'loads', 'beyond', 'steady', 'claims', 'over', 'spare', 'rounds']);
create macro remark(i, salt) as concat_ws(' ', word(i, salt), word(i, salt + 100), word(i, salt + 200), word(i, salt + 300));
create macro colour(i, salt) as if(draw(i, salt, 92) = 0, 'green', 'tint' || draw(i, salt, 92));
create macro money(cents) as (cents / 100)::decimal(15,2);
create macro retail(part) as 90000 + part // 10 % 20001 + 100 * (part % 1000);
create macro supplier_of(part, nth) as (part + nth * (scaled(2500) + (part - 1) // scaled(10000))) % scaled(10000) + 1;
create macro phone(i, salt) as printf('%02d-%03d-%03d-%04d', 10 + draw(i, salt, 25), draw(i, salt + 1, 1000), draw(i, salt + 2, 1000), draw(i, salt + 3, 10000));

copy (select i, ['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'][i + 1], remark(i, 1) from range(5) t(i)) to 'region.tbl' (delimiter '|', header false);
copy (select i, if(i = 20, 'SAUDI ARABIA', 'NATION ' || i), i % 5, remark(i, 2) from range(25) t(i)) to 'nation.tbl' (delimiter '|', header false);
copy (select i, printf('Supplier#%09d', i), remark(i, 3), draw(i, 4, 25), phone(i, 4), money(draw(i, 8, 1099999) - 99999), remark(i, 9)
  from range(1, scaled(10000) + 1) t(i)) to 'supplier.tbl' (delimiter '|', header false);
copy (select i, printf('Customer#%09d', i), remark(i, 10), draw(i, 11, 25), phone(i, 11), money(draw(i, 15, 1099999) - 99999),
    pick(i, 16, ['AUTOMOBILE', 'BUILDING', 'FURNITURE', 'HOUSEHOLD', 'MACHINERY']), remark(i, 17)
  from range(1, scaled(150000) + 1) t(i)) to 'customer.tbl' (delimiter '|', header false);
copy (select i, concat_ws(' ', colour(i, 20), colour(i, 21), colour(i, 22), colour(i, 23), colour(i, 24)), 'Manufacturer#' || 1 + draw(i, 25, 5),
    'Brand#' || 11 + draw(i, 26, 45), 'TYPE ' || draw(i, 27, 150), 1 + draw(i, 28, 50), 'BOX ' || draw(i, 29, 40), money(retail(i)), word(i, 30)
  from range(1, scaled(200000) + 1) t(i)) to 'part.tbl' (delimiter '|', header false);
copy (select i // 4 + 1, supplier_of(i // 4 + 1, i % 4), 1 + draw(i, 31, 9999), money(100 + draw(i, 32, 99901)), remark(i, 33)
  from range(scaled(800000)) t(i)) to 'partsupp.tbl' (delimiter '|', header false);

create table placed as select i, i // 8 * 32 + i % 8 + 1 orderkey, date '1992-01-01' + draw(i, 40, 2406)::int ordered from range(scaled(1500000)) t(i);
create table items as
  select *, shipped + 1 + draw(j, 45, 30)::int received, money(quantity * retail(part)) price
  from (select orderkey, ordered, line, i * 8 + line j, 1 + draw(j, 42, scaled(200000)) part, 1 + draw(j, 43, 50) quantity, ordered + 1 + draw(j, 44, 121)::int shipped
    from placed, range(1, 8) l(line) where line <= 1 + draw(i, 41, 7));

copy (select orderkey, part, supplier_of(part, draw(j, 46, 4)), line, quantity, price, money(draw(j, 47, 11)), money(draw(j, 48, 9)),
    if(received > date '1995-06-17', 'N', pick(j, 49, ['R', 'A'])), if(shipped > date '1995-06-17', 'O', 'F'),
    shipped, ordered + 30 + draw(j, 50, 61)::int, received, pick(j, 51, ['DELIVER IN PERSON', 'COLLECT COD', 'NONE', 'TAKE BACK RETURN']),
    pick(j, 52, ['REG AIR', 'AIR', 'RAIL', 'SHIP', 'TRUCK', 'MAIL', 'FOB']), remark(j, 53)
  from items order by j) to 'lineitem.tbl' (delimiter '|', header false);
-- A third of the customers order nothing.
copy (select orderkey, draw(i, 60, scaled(50000)) * 3 + 1 + draw(i, 61, 2), status, total, ordered,
    pick(i, 62, ['1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW']), printf('Clerk#%09d', 1 + draw(i, 63, scaled(1000))), 0, remark(i, 64) || ' ' || remark(i, 65)
  from placed join (
    select orderkey, sum(price) total, case when max(shipped) <= date '1995-06-17' then 'F' when min(shipped) > date '1995-06-17' then 'O' else 'P' end status
    from items group by all) using (orderkey)
  order by i) to 'orders.tbl' (delimiter '|', header false);
