# Checks the locks, builds each one, and runs the recipes' smoke commands.
#
# Set the CI/CD variable ENVSMITH_SOURCE to git+https://HOST/PATH/envsmith.git@REF.
# PyPI's package of that name is an unrelated one.
default:
  image: python:3.12
  before_script:
    - pip install "${ENVSMITH_SOURCE:?set it to the git URL of envsmith}"

variables:
  ENVSMITH_CACHE_DIR: $CI_PROJECT_DIR/.envsmith-cache
  ENVSMITH_TEST_OPTIONS: --no-cache

check-locks:
  stage: test
  script:
    - envsmith lock --all --check

# Set the variable ENVSMITH_TEST to false to leave this out.
test-locks:
  stage: test
  needs: [check-locks]
  rules:
    - if: $ENVSMITH_TEST != "false" && $CI_PIPELINE_SOURCE != "merge_request_event"
  variables:
    # Outside the project, where a smoke command such as pytest would search the packages too.
    ENVSMITH_CACHE_DIR: /tmp/envsmith-cache
  script:
    - envsmith recipe test $ENVSMITH_TEST_OPTIONS

# When the check fails, this makes the new locks. Download its artifact and commit it.
make-locks:
  stage: deploy
  needs: [check-locks]
  when: on_failure
  cache:
    key: envsmith
    paths: [.envsmith-cache]
  script:
    - envsmith lock --all
  artifacts:
    when: always
    paths: [locks]
