import time, random, math, threading, os, subprocess
from console.client import *
def test_shot(own_server, tmp_path):
    from support import Pair
    from harness.comparison import PostgresTarget
    a, b = own_server(15, fsync="off"), own_server(15, fsync="off")
    for s in a, b: s.database().run("CREATE DATABASE shop")
    pg = Pair(tmp_path/"w", a.database("shop"), PostgresTarget(b.database("shop")))
    S=pg.source
    S.run("CREATE TABLE customers (id int PRIMARY KEY, name text, email text)","INSERT INTO customers SELECT i, md5(i::text), 'x' FROM generate_series(1,18240) i",
      "CREATE TABLE orders (id serial PRIMARY KEY, customer int, total numeric(10,2), state text)","INSERT INTO orders(customer) SELECT i FROM generate_series(1,61300) i",
      "CREATE TABLE products (id int PRIMARY KEY, title varchar(80))","INSERT INTO products SELECT i FROM generate_series(1,2410) i","ANALYZE")
    c = start_sync(pg, "--load-rate", 9000)
    br = Browser(tmp_path/"p")
    try:
        c.until(lambda: c.group("extract").get("state")=="running" and "load" not in c.group("extract") and c.group("replicat").get("counts",{}).get("loaded_rows",0)>80000, "loaded")
        br.open(c.url); br.run("const s=document.getElementById('span'); s.value='60'")
        conn=S.connect(); cur=conn.cursor(); t0=time.time(); done=set(); hs=[]
        def once(k,t):
            if k not in done and time.time()-t0>t: done.add(k); return True
        while (t:=time.time()-t0)<62:
            n=int(110+70*math.sin(t/5)+random.random()*30)
            cur.execute(f"INSERT INTO orders(customer) SELECT i FROM generate_series(1,{n}) i; UPDATE customers SET email='y' WHERE id<{n//2}; DELETE FROM orders WHERE id={random.randrange(60000)}")
            if once(1,10): S.run("ALTER TABLE orders ADD COLUMN shipped_at timestamptz")
            if once(2,16): S.run("ALTER TABLE products ALTER title TYPE text, ADD COLUMN sku text")
            if once(3,22): b.database().run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname='shop'")
            if once(4,40): S.run("CREATE TABLE order_lines (id int PRIMARY KEY, v text)","INSERT INTO order_lines SELECT i, md5(i::text) FROM generate_series(1,0) i")
            if once(5,54): S.run("ANALYZE"); pg.run("resync","public.orders")
            time.sleep(0.05); hs.append(c.call("GET","/health").status)
        print("health", hs.count(503), len(hs))
        br.driver.set_window_size(1440, br.run("return document.body.scrollHeight + outerHeight - innerHeight"))
        br.driver.save_screenshot("/tmp/shot1.png")
        print(br.faults()); print(c.process.output); print(json.dumps(c.get("pipeline"))); print(c.call("GET","/metrics").text)
        pg.target.run("INSERT INTO customers VALUES (-1)"); S.run("INSERT INTO customers VALUES (-1,'<b>x</b>')")
        br.until_shows("#verdict","Not healthy"); time.sleep(7)
        br.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",{"features":[{"name":"prefers-color-scheme","value":"dark"}]})
        br.driver.set_window_size(1200,1400); time.sleep(1); br.driver.save_screenshot("/tmp/shot2.png")
    finally:
        br.driver.quit(); pg.close()
