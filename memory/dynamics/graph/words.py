"""The word lists by which entities are known."""

from memory.ranking.terms import STOP_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TECHNOLOGIES = _words("""ansible auth0 bigquery cassandra clickhouse cloudflare cockroachdb datadog
    deno django docker duckdb dynamodb elasticsearch eslint fastapi firebase git github gitlab
    golang grafana graphql grpc haskell heroku javascript jenkins jira jquery k8s kafka keras kotlin
    kubernetes langchain laravel linux macos mariadb memcached mongodb mysql neo4j next.js nginx
    node.js nodejs npm numpy ollama opensearch pgvector php pnpm postgres postgresql prisma
    pydantic pytest python pytorch rabbitmq redis scala sqlalchemy sqlite supabase svelte tensorflow
    terraform typescript ubuntu vercel vite vue vue.js webpack c++ c# .net""")
# These are everyday words too, so they need their capital.
CAPITALISED_TECHNOLOGIES = _words("""airflow android angular apache azure celery dart debian elixir
    flask flutter hadoop helm java jest lambda pandas prometheus rails react ruby rust sentry slack
    snowflake spark stripe tailwind""")
SERVICES = _words("""API AWS CDN CI CRM DNS EC2 ECS EKS ETL GCP GCS GKE HTTP HTTPS IAM JWT LDAP LLM
    MCP NATS RDS REST S3 SAML SDK SES SMTP SNS SQL SQS SSH SSO TLS VPC VPN""")

# Capitalised, but no name.
ORDINARY = STOP_WORDS | _words("""monday tuesday wednesday thursday friday saturday sunday mondays
    tuesdays wednesdays thursdays fridays saturdays sundays january
    february march april may june july august september october november december today tomorrow
    yesterday tonight hey hi hello dear thanks thank please sorry wow oh ah ok okay yes yeah yep yup
    nope sure well good great nice cool awesome happy congrats bye haha lol omg god mom mum dad
    also anyway actually maybe now last next first finally recently always never every everyone
    everything someone something nothing nobody people life one two three user assistant use using
    love like try let go see check take keep make get give tell look meet visit met went saw got
    took ask call run set add put prefer deploy replace switch choose chose still even though since
    yet plus speaking im i'm i've i'll i'd ive photo note erased redacted tv pm id""")

PLACE_BEFORE = _words("in to from near around across visited visiting visit explore exploring")
PLACE_WORDS = _words("""avenue bay beach canyon city coast county island islands lake mount
    mountain mountains park river road square street valley""")
ORGANIZATION_BEFORE = _words("at joined joining company employer")
ORGANIZATION_WORDS = _words("""academy agency association bank club co college company corp
    corporation foundation gmbh group hospital inc institute labs llc ltd museum school society
    university""")
PERSON_BEFORE = _words("""hey hi hello thanks dear met told asked with named friend colleague
    coworker boss manager neighbor neighbour partner wife husband girlfriend boyfriend sister
    brother son daughter mother father mom mum dad aunt uncle cousin niece nephew dr
    mr mrs ms prof""")
# What a person does, which marks the capital at the start of a sentence as a name.
PERSON_AFTER = _words("""lives lived works worked said says told asked moved joined visited met
    likes loves hates prefers wants thinks married studies knows""")
THING_AFTER = _words("uses depends replaces created integrates extends implements runs built")
