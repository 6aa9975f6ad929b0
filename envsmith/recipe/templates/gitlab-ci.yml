# Copy this to .gitlab-ci.yml in a team repository, and set the CI/CD variable ENVSMITH_SOURCE to
# git+https://HOST/PATH/envsmith.git@REF. PyPI's package of that name is an unrelated one.
default:
  image: python:3.12
  before_script:
    - pip install "${ENVSMITH_SOURCE:?set it to the git URL of envsmith}"

variables:
  ENVSMITH_CACHE_DIR: $CI_PROJECT_DIR/.envsmith-cache

check-locks:
  stage: test
  script:
    - envsmith lock --all --check

# When the check fails, this makes the new locks. Download its artifact and commit it.
make-locks:
  stage: deploy
  when: on_failure
  cache:
    key: envsmith
    paths: [.envsmith-cache]
  script:
    - envsmith lock --all
  artifacts:
    when: always
    paths: [locks]
