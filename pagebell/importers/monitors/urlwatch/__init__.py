"""Read urlwatch's `urls.yaml` and webchanges' `jobs.yaml`, which hold one YAML document for each job."""
