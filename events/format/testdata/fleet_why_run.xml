<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="9" failures="1" errors="0" time="0.026">
  <testsuite name="cn07" hostname="cn07" timestamp="2025-03-01T12:00:00" tests="1" failures="1" errors="0" skipped="0" time="0.004">
    <testcase classname="cn07.(run)" name="run" time="0.000"><failure type="node_down" message="cannot be reached: lookup cn07: no such host">cannot be reached: lookup cn07: no such host
</failure><system-out>cn07 down
</system-out></testcase>
  </testsuite>
  <testsuite name="a1" hostname="a1" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.025">
    <testcase classname="a1.(run)" name="run" time="0.005"><system-out>a1 succeeded
Later resources cannot see the effects of 1 change marked (opaque).
The rest of the prediction takes such changes to change nothing else.
</system-out></testcase>
    <testcase classname="a1.app" name="template[/etc/nginx/nginx.conf] create" time="0.000"><system-out>- would update /etc/nginx/nginx.conf
  --- /etc/nginx/nginx.conf
  +++ /etc/nginx/nginx.conf
  @@ -1,3 +1,2 @@
   user www-data;
  --- old
  -workers 2;
  +workers 4;
  \ No newline at end of file
assumption: an earlier command creates /etc/nginx
</system-out></testcase>
    <testcase classname="a1.app" name="bash[build] run" time="0.000"><system-out>- would run the bash script (opaque)
  cd /srv
  make
</system-out></testcase>
    <testcase classname="a1.app" name="file[/srv/version] create" time="0.000"><system-out>- unknown: /srv/app does not exist yet
</system-out></testcase>
  </testsuite>
  <testsuite name="a2" hostname="a2" timestamp="2025-03-01T12:00:00" tests="4" failures="0" errors="0" skipped="0" time="0.025">
    <testcase classname="a2.(run)" name="run" time="0.005"><system-out>a2 succeeded
Later resources cannot see the effects of 1 change marked (opaque).
The rest of the prediction takes such changes to change nothing else.
</system-out></testcase>
    <testcase classname="a2.app" name="template[/etc/nginx/nginx.conf] create" time="0.000"><system-out>- would update /etc/nginx/nginx.conf
  --- /etc/nginx/nginx.conf
  +++ /etc/nginx/nginx.conf
  @@ -1,3 +1,2 @@
   user www-data;
  --- old
  -workers 2;
  +workers 4;
  \ No newline at end of file
assumption: an earlier command creates /etc/nginx
</system-out></testcase>
    <testcase classname="a2.app" name="bash[build] run" time="0.000"><system-out>- would run the bash script (opaque)
  cd /srv
  make
</system-out></testcase>
    <testcase classname="a2.app" name="file[/srv/version] create" time="0.000"><system-out>- unknown: /srv/app does not exist yet
</system-out></testcase>
  </testsuite>
</testsuites>
