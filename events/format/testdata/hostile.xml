<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="converge" tests="3" failures="1" errors="0" time="0.008">
  <testsuite name="(run)" hostname="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create" timestamp="2025-03-01T12:00:00" tests="1" failures="0" errors="0" skipped="0" time="0.001">
    <testcase classname="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create.(run)" name="run" time="0.001"><system-out>Run failed after 0s: 0/0 resources updated
Error: a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
         * file[forged] action create
</system-out></testcase>
  </testsuite>
  <testsuite name="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create" hostname="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create" timestamp="2025-03-01T12:00:00" tests="2" failures="1" errors="0" skipped="1" time="0.000">
    <testcase classname="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create.a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create" name="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create" time="0.000"><skipped message="skipped due to a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create"/><system-out>notified by a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create (a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create)
</system-out></testcase>
    <testcase classname="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create.a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create" name="file[x] create" time="0.000"><failure type="resource_failed" message="a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe">FAILED: a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
  | a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
  |   * file[forged] action create
  a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create:1:9: a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create
    1 | a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
      |                   ^^^^^^^^^^^^
    a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
      * file[forged] action create
declared at a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\n  * file[forged] action create:1
  1 | a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
</failure><system-out>[info] a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
         * file[forged] action create
| a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
|   * file[forged] action create
- a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
    * file[forged] action create
  a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe
    * file[forged] action create
  @@ -0,0 +1 @@
  +a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz&lt;/script&gt;&lt;img src=&#34;x&#34;&gt;]]&gt;--&gt;&lt;/pre&gt;&amp;nbsp;{}&#39;\ufffe\r
  +  * file[forged] action create
</system-out></testcase>
  </testsuite>
</testsuites>
