# SPDX-License-Identifier: GPL-2.0
# Scrapes daemons that have TLS and a token. File names are relative to this file. See fleet.md.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard look for this job's name.
  - job_name: brbed
    scheme: https
    tls_config:
      ca_file: brbed-ca.pem
    authorization:
      credentials_file: brbed-token
    file_sd_configs:
      # [{"targets": ["web1.example.org:10642", "web2.example.org:10642"]}]
      - files: [brbed-hosts.json]
