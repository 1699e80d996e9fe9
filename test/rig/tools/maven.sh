# Maven and a JDK from Debian, and Debian's plugins and libraries as a repository that works offline.
packages=(maven default-jdk-headless libsurefire-java libcommons-lang3-java libmaven-{compiler,resources,jar,dependency,shade}-plugin-java)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq && apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
fi
cd /usr/share/maven-repo
# Some of its links lead to packages that are not installed.
find -L . -type f -exec cp --parents --target-directory "$1" {} +

# Maven 3.8 adds this version to every plugin that names none.
utils="$1/org/codehaus/plexus/plexus-utils"
mkdir -p "$utils/1.1"
cp "$utils/2.x/plexus-utils-2.x.jar" "$utils/1.1/plexus-utils-1.1.jar"
