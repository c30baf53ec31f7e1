// SPDX-License-Identifier: GPL-2.0
/* A C++ program with plenty of templates, lambdas, exceptions and inlining. */
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace words
{
struct Counter {
	std::map<std::string, int> counts;

	__attribute__((noinline)) void add(const std::string &word)
	{
		counts[word]++;
	}

	__attribute__((noinline)) void add(int number)
	{
		add(std::to_string(number));
	}
};

template <typename Key, typename Measure> void rank(const Counter &counter, Measure measure)
{
	std::vector<std::pair<Key, std::string>> rows;

	for (const auto &[word, count] : counter.counts)
		rows.emplace_back(measure(word, count), word);
	std::stable_sort(rows.begin(), rows.end());
	for (const auto &row : rows)
		puts(row.second.c_str());
}
} // namespace words

int main(int argc, char **argv)
{
	words::Counter counter;

	for (int i = 1; i < argc; i++) {
		try {
			counter.add(std::stoi(argv[i]));
		} catch (const std::invalid_argument &) {
			counter.add(argv[i]);
		}
	}
	words::rank<int>(counter, [](const auto &, int count) { return count; });
	words::rank<size_t>(counter, [](const auto &word, int) { return word.size(); });
}
