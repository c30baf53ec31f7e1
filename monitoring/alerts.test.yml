# SPDX-License-Identifier: GPL-2.0
# For `promtool test rules`. Each series has a value a minute.
rule_files:
  - alerts.yml

tests:
  - name: a host that stays down, one that restarts, and another job's
    interval: 1m
    input_series:
      - {series: 'up{job="brbed", instance="a"}', values: 1 1 0x10}
      - {series: 'up{job="brbed", instance="b"}', values: 1 1 1 1 1 1 0 0 0 1 1}
      - {series: 'up{job="node", instance="c"}', values: 0x12}
    alert_rule_test:
      - {alertname: BrbedDown, eval_time: 6m}
      - alertname: BrbedDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: brbed, instance: a}
            exp_annotations:
              summary: brbed on a cannot be scraped.
              description: See `systemctl status brbed` there, and the target's error in Prometheus.

  - name: capture stops and resumes
    interval: 1m
    input_series:
      - {series: 'brbed_healthy{instance="a"}', values: 1 1 0x7 1 1}
      - {series: 'brbed_healthy{instance="b"}', values: 1x11}
    alert_rule_test:
      - {alertname: BrbedCaptureStopped, eval_time: 6m}
      - alertname: BrbedCaptureStopped
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: brbed on a answers, but captures nothing.
              description: Its /healthz names the cause.
      - {alertname: BrbedCaptureStopped, eval_time: 10m}

  - name: one trigger of two is not attached
    interval: 1m
    input_series:
      - {series: 'brbed_trigger_attached{instance="a", trigger="gone"}', values: 0x6}
      - {series: 'brbed_trigger_attached{instance="a", trigger="fine"}', values: 1x6}
    alert_rule_test:
      - alertname: BrbedTriggerNotAttached
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, trigger: gone}
            exp_annotations:
              summary: gone is not attached on a.
              description: Its /api/v1/status names the cause.

  - name: some, all and no CPUs record
    interval: 1m
    input_series:
      - {series: 'brbed_cpus{instance="some", state="online"}', values: 8x16}
      - {series: 'brbed_cpus{instance="some", state="recording"}', values: 6x16}
      - {series: 'brbed_cpus{instance="all", state="online"}', values: 8x16}
      - {series: 'brbed_cpus{instance="all", state="recording"}', values: 8x16}
      - {series: 'brbed_cpus{instance="callstack", state="online"}', values: 8x16}
      - {series: 'brbed_cpus{instance="callstack", state="recording"}', values: 0x16}
    alert_rule_test:
      - alertname: BrbedCpusNotRecording
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: info, instance: some}
            exp_annotations:
              summary: 2 of the CPUs of some record no branches.
              description: Hits there have no history. `brbed doctor` names the cause.

  - name: steady loss, one burst of it, and a rate limit
    interval: 1m
    input_series:
      - {series: 'brbed_hits_total{instance="a", trigger="t", outcome="lost"}', values: 0+120x15}
      - {series: 'brbed_hits_total{instance="b", trigger="t", outcome="lost"}', values: 0x9 900x5}
      - series: brbed_hits_total{instance="c", trigger="t", outcome="rate_limited"}
        values: 0+600x15
    alert_rule_test:
      - {alertname: BrbedHitsLost, eval_time: 9m}
      - alertname: BrbedHitsLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, trigger: t}
            exp_annotations:
              summary: t on a loses 2 hits a second.
              description: The ring buffer is full. Lower the trigger's rate, or raise memory_limit.

  - name: of all that appears after 100 minutes, only one path is news
    interval: 1m
    input_series:
      - {series: 'brbed_trigger_attached{instance="a", trigger="packet_drops"}', values: 1x120}
      - series: brbed_hits_total{instance="a", trigger="packet_drops", outcome="captured"}
        values: 0+50x120
      - series: brbed_hits_total{instance="b", trigger="packet_drops", outcome="captured"}
        values: 0+50x120
      - series: brbed_hits_total{instance="rebooted", trigger="packet_drops", outcome="captured"}
        values: 0+50x98 0+50x21
      - series: brbed_hits_total{instance="joined", trigger="packet_drops", outcome="captured"}
        values: _x99 0+50x21
      # One burst, which is over before the first scrape, and is enough only on both hosts.
      - series: brbed_path_hits_total{instance="a", trigger="packet_drops", path="new",
          group="NO_SOCKET", site="udp_rcv+0x314"}
        values: _x100 6x20
      - series: brbed_path_hits_total{instance="b", trigger="packet_drops", path="new",
          group="NO_SOCKET", site="udp_rcv+0x314"}
        values: _x100 6x20
      # It had expired on one host before it came to another.
      - series: brbed_path_hits_total{instance="a", trigger="packet_drops", path="known"}
        values: 50x10 stale
      - series: brbed_path_hits_total{instance="b", trigger="packet_drops", path="known"}
        values: _x100 50x20
      - series: brbed_path_hits_total{instance="a", trigger="packet_drops", path="rare"}
        values: _x100 9x20
      - series: brbed_path_hits_total{instance="a", trigger="packet_drops", path="other"}
        values: _x100 50x20
      - series: brbed_path_hits_total{instance="a", trigger="tcp_resets", path="reset"}
        values: _x100 50x20
      - series: brbed_path_hits_total{instance="rebooted", trigger="packet_drops", path="upgraded"}
        values: _x100 50x20
      - series: brbed_path_hits_total{instance="joined", trigger="packet_drops", path="foreign"}
        values: _x100 50x20
    alert_rule_test:
      - {alertname: BrbedNewDropPath, eval_time: 5m}
      - {alertname: BrbedNewDropPath, eval_time: 99m}
      - alertname: BrbedNewDropPath
        eval_time: 101m
        exp_alerts:
          - exp_labels:
              {severity: info, trigger: packet_drops, group: NO_SOCKET, path: new,
               site: udp_rcv+0x314}
            exp_annotations:
              summary: Packets are dropped in a new way, NO_SOCKET at udp_rcv+0x314.
              description: >-
                No host had this path in the day before. On one that has it now, open
                /#trigger=packet_drops&path=new
      - {alertname: BrbedNewDropPath, eval_time: 117m}

  - name: nothing is news to rules that have only just begun to record
    interval: 1m
    input_series:
      - {series: 'brbed_trigger_attached{instance="a", trigger="packet_drops"}', values: _x100 1x5}
      - series: brbed_hits_total{instance="a", trigger="packet_drops", outcome="captured"}
        values: 0+50x105
      - series: brbed_path_hits_total{instance="a", trigger="packet_drops", path="old"}
        values: _x100 5000x5
    alert_rule_test:
      - {alertname: BrbedNewDropPath, eval_time: 101m}
